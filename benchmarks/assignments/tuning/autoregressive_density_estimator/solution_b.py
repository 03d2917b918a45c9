import numpy as np


def predict_sequence(x, W, c, V, b):
    a = c.copy()
    history = []
    for d in range(len(x)):
        h = 0.5 * (1 + np.tanh(a / 2))
        p = 0.5 * (1 + np.tanh((V[d] @ h + b[d]) / 2))
        history.append((h, p))
        a += x[d] * W[d]
    return history


def compute_nade_loss(W, c, V, b, X):
    gW, gc, gV, gb = (np.zeros_like(parameter) for parameter in (W, c, V, b))
    log_likelihood = 0.0
    for x in X:
        history = predict_sequence(x, W, c, V, b)
        da = np.zeros(len(c))
        for d in range(len(x) - 1, -1, -1):
            h, p = history[d]
            log_likelihood += x[d] * np.log(p) + (1 - x[d]) * np.log(1 - p)
            gb[d] += p - x[d]
            gV[d] += (p - x[d]) * h
            gW[d] += x[d] * da
            dh = (p - x[d]) * V[d]
            da = da + dh * (h - h**2)
        gc += da
    m = X.shape[0]
    return -log_likelihood / m, gW / m, gc / m, gV / m, gb / m
