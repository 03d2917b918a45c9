"""A padded convolution, one output position at a time."""

import numpy as np


def forward(x, w, b, pad):
    N, _, H, W = x.shape
    F, _, K, _ = w.shape
    xp = np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)))
    out = np.zeros((N, F, H + 2 * pad - K + 1, W + 2 * pad - K + 1))
    for f in range(F):
        for i in range(out.shape[2]):
            for j in range(out.shape[3]):
                window = xp[:, :, i : i + K, j : j + K]
                out[:, f, i, j] = np.sum(window * w[f], axis=(1, 2, 3)) + b[f]
    return out, (xp, w, pad)


def backward(dout, cache):
    xp, w, pad = cache
    F, _, K, _ = w.shape
    dxp = np.zeros_like(xp)
    dw = np.zeros_like(w)
    db = dout.sum(axis=(0, 2, 3))
    for f in range(F):
        for i in range(dout.shape[2]):
            for j in range(dout.shape[3]):
                window = xp[:, :, i : i + K, j : j + K]
                upstream = dout[:, f, i, j].reshape(-1, 1, 1, 1)
                dw[f] += np.sum(window * upstream, axis=0)
                dxp[:, :, i : i + K, j : j + K] += w[f] * upstream
    dx = dxp[:, :, pad:-pad, pad:-pad]
    return dx, dw, db


rng = np.random.default_rng(2)
LAYER = forward, backward, *map(rng.standard_normal, [(2, 2, 3, 3), (2, 2, 3, 3), 2]), 1
