import numpy as np


def compute_pinball_loss(W1, W2, b2, X, y, levels):
    m, k = len(y), len(levels)
    hidden = np.tanh(np.dot(X, W1))
    raw = np.dot(hidden, W2) + b2
    gaps = np.log1p(np.exp(raw))
    gaps[:, 0] = raw[:, 0]
    upper = np.triu(np.ones((k, k)))
    q = np.dot(gaps, upper)
    err = y.reshape(-1, 1) - q
    loss = np.sum(np.maximum(levels * err, (levels - 1) * err)) / (m * k)

    dq = np.where(err > 0, -levels, 1 - levels) / (m * k)
    dgaps = np.dot(dq, upper.T)
    local = 1 / (1 + np.exp(-raw))
    local[:, 0] = 1
    draw = dgaps * local
    dW2 = np.dot(hidden.T, draw)
    db2 = np.sum(draw, axis=0)
    dhidden = np.dot(draw, W2.T)
    dW1 = np.dot(X.T, dhidden * (1 - hidden**2))
    return loss, dW1, dW2, db2
