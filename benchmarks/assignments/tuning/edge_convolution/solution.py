import numpy as np


def run_forward(X, W_center, W_edge, b, neighbors):
    out = np.zeros((len(X), len(b)))
    source = np.zeros(out.shape, dtype=int)
    for i in range(len(X)):
        messages = np.tanh(X[i].dot(W_center) + (X[neighbors[i]] - X[i]).dot(W_edge) + b)
        out[i] = np.max(messages, axis=0)
        source[i] = neighbors[i][np.argmax(messages, axis=0)]
    return out, (X, W_center, W_edge, out, source)


def run_backward(dout, cache):
    X, W_center, W_edge, out, source = cache
    dX = np.zeros_like(X)
    dW_center = np.zeros_like(W_center)
    dW_edge = np.zeros_like(W_edge)
    db = np.zeros(out.shape[1])
    for i in range(out.shape[0]):
        for c in range(out.shape[1]):
            j = source[i, c]
            g = dout[i, c] * (1 - out[i, c] ** 2)
            db[c] += g
            dW_center[:, c] += g * X[i]
            dW_edge[:, c] += g * (X[j] - X[i])
            dX[i] += g * (W_center[:, c] - W_edge[:, c])
            dX[j] += g * W_edge[:, c]
    return dX, dW_center, dW_edge, db
