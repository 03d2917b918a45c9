import numpy as np


def run_dense_forward(x, V, g, b):
    length = np.sqrt(np.sum(V * V, axis=0))
    raw = x.dot(V)
    scaler = g / length
    a = raw * scaler + b
    out = np.maximum(a, 0) + np.exp(np.minimum(a, 0)) - 1
    cache = (x, V, length, raw, scaler, out)
    return out, cache


def run_dense_backward(dout, cache):
    x, V, length, raw, scaler, out = cache
    da = dout * np.where(out > 0, 1.0, out + 1)
    db = np.sum(da, axis=0)
    draw = da * scaler
    dscaler = np.sum(da * raw, axis=0)
    dg = dscaler / length
    dlength = -dscaler * scaler / length
    dV = x.T.dot(draw) + dlength * V / length
    dx = draw.dot(V.T)
    return dx, dV, dg, db
