import numpy as np


def compute_circuit_loss(L, R, X, observed, split):
    N = len(X)
    theta = 1 / (1 + np.exp(-L))
    weights = np.exp(R - R.max())
    weights /= weights.sum()
    loss = 0.0
    dweights = np.zeros_like(R)
    dtheta = np.zeros_like(L)
    for n in range(N):
        leaves = np.where(X[n] == 1, theta, 1 - theta)
        leaves[:, observed[n] == 0] = 1
        a = np.prod(leaves[:, :split], axis=1)
        b = np.prod(leaves[:, split:], axis=1)
        root = a @ weights @ b
        loss -= np.log(root) / N

        droot = -1 / (N * root)
        dweights += droot * np.outer(a, b)
        da = droot * (weights @ b)
        db = droot * (a @ weights)
        dleaves = np.zeros_like(leaves)
        dleaves[:, :split] = (da * a)[:, None] / leaves[:, :split]
        dleaves[:, split:] = (db * b)[:, None] / leaves[:, split:]
        dtheta += dleaves * (2 * X[n] - 1) * observed[n]
    dR = weights * (dweights - np.sum(weights * dweights))
    return loss, dtheta * theta * (1 - theta), dR
