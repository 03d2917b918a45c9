import numpy as np


def pool_features(x, p, eps):
    n, c, h, w = x.shape
    flat = np.clip(x.reshape(n, c, h * w), eps, None)
    exponent = p.reshape(1, c, 1)
    pooled = np.power(np.mean(np.power(flat, exponent), axis=2), 1.0 / p)
    cache = (flat, exponent, pooled, x <= eps)
    return pooled, cache


def backprop_pooling(dout, cache):
    flat, exponent, pooled, clipped = cache
    area = flat.shape[2]
    relative = flat / pooled[:, :, np.newaxis]
    dflat = dout[:, :, np.newaxis] * relative ** (exponent - 1) / area
    dx = dflat.reshape(clipped.shape)
    dx[clipped] = 0
    sensitivity = np.mean(relative**exponent * np.log(relative) / exponent, axis=2)
    dp = (dout * pooled * sensitivity).sum(axis=0)
    return dx, dp
