import numpy as np


def run_forward(x, W1, b1, W2, b2):
    N, C, H, W = x.shape
    z = np.sum(x, axis=(2, 3)) / (H * W)
    a1 = z @ W1 + b1
    h = np.maximum(0, a1)
    a2 = h @ W2 + b2
    s = 1.0 / (1.0 + np.exp(-a2))
    out = x * s.reshape(N, C, 1, 1)
    cache = (x, W1, W2, z, a1, h, s)
    return out, cache


def run_backward(dout, cache):
    x, W1, W2, z, a1, h, s = cache
    N, C, H, W = x.shape

    ds = np.sum(dout * x, axis=(2, 3))
    da2 = ds * s * (1 - s)
    dW2 = h.T @ da2
    db2 = np.sum(da2, axis=0)

    dh = da2 @ W2.T
    da1 = np.where(a1 > 0, dh, 0)
    dW1 = z.T @ da1
    db1 = np.sum(da1, axis=0)

    dz = da1 @ W1.T
    dx_direct = dout * s.reshape(N, C, 1, 1)
    dx_pool = dz.reshape(N, C, 1, 1) / (H * W)
    dx = dx_direct + dx_pool
    return dx, dW1, db1, dW2, db2
