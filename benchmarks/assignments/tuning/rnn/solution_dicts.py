import numpy as np


def rnn_loss(Wx, Wh, b, xs, targets):
    T = len(xs)
    hs = {-1: np.zeros(Wh.shape[0])}
    loss = 0
    for t in range(T):
        a = np.dot(xs[t], Wx) + np.dot(hs[t - 1], Wh) + b
        hs[t] = np.tanh(a)
        loss += 0.5 * np.sum((hs[t] - targets[t]) ** 2)
    dWx = np.zeros_like(Wx)
    dWh = np.zeros_like(Wh)
    db = np.zeros_like(b)
    dnext = np.zeros_like(b)
    for t in range(T - 1, -1, -1):
        dh = hs[t] - targets[t] + dnext
        da = (1 - hs[t] * hs[t]) * dh
        db += da
        dWx += np.outer(xs[t], da)
        dWh += np.outer(hs[t - 1], da)
        dnext = np.dot(da, Wh.T)
    return loss, dWx, dWh, db
