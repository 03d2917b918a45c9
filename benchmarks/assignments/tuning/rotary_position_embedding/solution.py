import numpy as np


def swap_pairs(a):
    swapped = np.empty_like(a)
    swapped[:, :, 0::2] = -a[:, :, 1::2]
    swapped[:, :, 1::2] = a[:, :, 0::2]
    return swapped


def rotate_features(x, W, frequencies, offset):
    projected = x.dot(W)
    steps = np.arange(offset, offset + x.shape[1])[:, None]
    theta = steps * np.repeat(frequencies, 2)
    out = projected * np.cos(theta) + swap_pairs(projected) * np.sin(theta)
    return out, (x, W, projected, steps, theta)


def backprop_rotation(dout, cache):
    x, W, projected, steps, theta = cache
    dprojected = dout * np.cos(theta) - swap_pairs(dout * np.sin(theta))
    dtheta = dout * (swap_pairs(projected) * np.cos(theta) - projected * np.sin(theta))
    dfrequencies = (dtheta * steps).sum(axis=(0, 1)).reshape(-1, 2).sum(axis=1)
    dx = dprojected.dot(W.T)
    dW = x.reshape(-1, W.shape[0]).T.dot(dprojected.reshape(-1, W.shape[1]))
    return dx, dW, dfrequencies
