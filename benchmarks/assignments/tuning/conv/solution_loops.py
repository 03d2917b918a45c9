import numpy as np


def conv_forward(x, w, b):
    F, _, width = w.shape
    length = x.shape[1] - width + 1
    out = np.zeros((F, length))
    for f in range(F):
        for t in range(length):
            patch = x[:, t : t + width]
            out[f, t] = np.sum(patch * w[f]) + b[f]
    return out


def conv_backward(dout, x, w):
    F, length = dout.shape
    width = w.shape[2]
    dx = np.zeros_like(x)
    dw = np.zeros_like(w)
    db = np.sum(dout, axis=1)
    for f in range(F):
        for t in range(length):
            end = t + width
            dx[:, t:end] += w[f] * dout[f, t]
            dw[f] += x[:, t:end] * dout[f, t]
    return dx, dw, db
