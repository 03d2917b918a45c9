import numpy as np
from scipy.special import softmax


def compute_noisy_loss(W, S, X, labels, strength):
    N, C = len(X), len(S)
    prior = softmax(X.dot(W), axis=1)
    channel = softmax(S, axis=1)
    joint = prior * channel[:, labels].T
    evidence = joint.sum(axis=1)
    posterior = joint / evidence[:, None]
    retention = np.diag(channel)
    objective = strength * retention.sum() - np.sum(np.log(evidence)) / N

    grad_W = X.T.dot(prior - posterior) / N
    expected_counts = np.zeros((C, C))
    for label in range(C):
        expected_counts[:, label] = posterior[labels == label].sum(axis=0)
    grad_S = (expected_counts.sum(axis=1)[:, None] * channel - expected_counts) / N
    grad_S += strength * retention[:, None] * (np.eye(C) - channel)
    return objective, grad_W, grad_S
