import numpy as np
from scipy.special import logsumexp


def compute_loss(W, b, V, A, X, y):
    T = X.shape[0]
    K = A.shape[0]
    H = np.tanh(X @ W + b)
    E = H @ V

    alpha = np.zeros((T, K))
    beta = np.zeros((T, K))
    alpha[0] = E[0]
    for t in range(1, T):
        alpha[t] = E[t] + logsumexp(alpha[t - 1][:, None] + A, axis=0)
    for t in range(T - 2, -1, -1):
        beta[t] = logsumexp(A + E[t + 1] + beta[t + 1], axis=1)
    log_Z = logsumexp(alpha[-1])
    score = E[np.arange(T), y].sum() + A[y[:-1], y[1:]].sum()
    loss = log_Z - score

    # Each gradient is the expected count minus the observed count.
    dE = np.exp(alpha + beta - log_Z)
    dE[np.arange(T), y] -= 1
    xi = np.exp(alpha[:-1, :, None] + A + (E + beta)[1:, None, :] - log_Z)
    dA = xi.sum(axis=0)
    np.subtract.at(dA, (y[:-1], y[1:]), 1)

    dV = H.T @ dE
    dH = dE @ V.T
    dZ = dH * (1 - H**2)
    dW = X.T @ dZ
    db = dZ.sum(axis=0)
    return loss, dW, db, dV, dA
