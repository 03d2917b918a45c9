import numpy as np


def compute_cox_loss(W, beta, X, times, events, l2):
    # In descending order of time, each risk set is a prefix.
    order = np.argsort(-times)
    X_sorted = X[order]
    observed = events[order]
    event_count = np.sum(observed)

    features = np.tanh(X_sorted @ W)
    eta = features @ beta
    theta = np.exp(eta)
    cumulative = np.cumsum(theta)
    log_likelihood = np.sum(observed * (eta - np.log(cumulative)))
    loss = -log_likelihood / event_count + l2 * np.sum(W * W)

    d_cumulative = observed / cumulative
    d_theta = np.cumsum(d_cumulative[::-1])[::-1]
    d_eta = (d_theta * theta - observed) / event_count
    d_beta = features.T @ d_eta
    d_features = d_eta[:, None] * beta
    d_W = X_sorted.T @ (d_features * (1 - features**2)) + 2 * l2 * W
    return loss, d_W, d_beta
