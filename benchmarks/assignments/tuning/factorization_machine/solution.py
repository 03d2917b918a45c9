import numpy as np


def compute_click_loss(bias, w, V, X, clicks, reg):
    m = X.shape[0]
    interactions = np.triu(V @ V.T, k=1)
    pairwise = np.sum((X @ interactions) * X, axis=1)
    p = 1.0 / (1.0 + np.exp(-(bias + X @ w + pairwise)))
    log_likelihood = clicks * np.log(p) + (1 - clicks) * np.log(1 - p)
    cost = -np.sum(log_likelihood) / m + reg * np.sum(V * V)

    error = p - clicks
    grad_bias = np.mean(error)
    grad_w = error @ X / m
    grad_interactions = np.triu((X.T * error) @ X, k=1) / m
    grad_V = (grad_interactions + grad_interactions.T) @ V
    grad_V += 2 * reg * V
    return cost, grad_bias, grad_w, grad_V
