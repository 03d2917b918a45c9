import numpy as np


def compute_additive_loss(W, C, V, X, y, penalty):
    n, d = X.shape
    centered = X[..., np.newaxis] - C[np.newaxis]
    pre = centered * np.exp(W)
    act = np.minimum(np.maximum(pre, 0), 1)
    contributions = np.einsum("ndk,dk->nd", act, V)
    p = 1 / (1 + np.exp(-contributions.sum(axis=1)))
    bce = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    reg = penalty * np.sum(contributions**2) / (n * d)

    dcontributions = np.tile((p - y)[:, np.newaxis], (1, d)) / n
    dcontributions += contributions * 2 * penalty / (n * d)
    dV = (dcontributions[..., np.newaxis] * act).sum(axis=0)
    dact = np.einsum("nd,dk->ndk", dcontributions, V)
    dcentered = np.where(act == pre, dact, 0) * np.exp(W)
    dW = (dcentered * centered).sum(axis=0)
    dC = -dcentered.sum(axis=0)
    return bce + reg, dW, dC, dV
