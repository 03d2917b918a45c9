import numpy as np


def compute_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def compute_ordinal_loss(W, b, v, theta, X, y, lam):
    n = len(y)
    z = X @ W + b
    h = np.log1p(np.exp(z))
    s = h @ v
    cdf = compute_sigmoid(theta[None, :] - s[:, None])
    cdf = np.hstack([np.zeros((n, 1)), cdf, np.ones((n, 1))])
    upper = cdf[np.arange(n), y + 1]
    lower = cdf[np.arange(n), y]
    p = upper - lower
    loss = -np.sum(np.log(p)) / n + 0.5 * lam * (np.sum(W * W) + v @ v)

    dp = -1 / (n * p)
    dupper = dp * upper * (1 - upper)
    dlower = -dp * lower * (1 - lower)
    dpadded = np.zeros(len(theta) + 2)
    np.add.at(dpadded, y + 1, dupper)
    np.add.at(dpadded, y, dlower)
    dtheta = dpadded[1:-1]
    ds = -(dupper + dlower)
    dv = h.T @ ds + lam * v
    dz = ds[:, None] * v * compute_sigmoid(z)
    dW = X.T @ dz + lam * W
    db = dz.sum(axis=0)
    return loss, dW, db, dv, dtheta
