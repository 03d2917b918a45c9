import numpy as np


def compute_focal_loss(W, b, u, X, y, alpha, gamma):
    pre = X @ W + b
    act = np.maximum(pre, 0.1 * pre)
    p = 1 / (1 + np.exp(-act @ u))
    q = 1 - p
    pos_loss = -alpha * q**gamma * np.log(p)
    neg_loss = -(1 - alpha) * p**gamma * np.log(q)
    loss = np.mean(y * pos_loss + (1 - y) * neg_loss)

    dpos = alpha * (gamma * q ** (gamma - 1) * np.log(p) - q**gamma / p)
    dneg = (1 - alpha) * (p**gamma / q - gamma * p ** (gamma - 1) * np.log(q))
    dp = (y * dpos + (1 - y) * dneg) / y.size
    dlogit = dp * p * q
    du = dlogit @ act
    dpre = dlogit[:, np.newaxis] * u
    dpre[pre <= 0] *= 0.1
    dW = X.T @ dpre
    db = dpre.sum(axis=0)
    return loss, dW, db, du
