"""Batch normalization by the chain rule through its mean and variance."""

import numpy as np

EPSILON = 1e-3


def forward(x, scale, shift):
    mean, variance = np.mean(x, axis=0), np.var(x, axis=0)
    x_norm = (x - mean) / np.sqrt(variance + EPSILON)
    return scale * x_norm + shift, {"x": x, "mean": mean, "variance": variance, "scale": scale}


def backward(dy, cache):
    m = len(dy)
    centered = cache["x"] - cache["mean"]
    inverse = 1 / np.sqrt(cache["variance"] + EPSILON)
    dx_norm = dy * cache["scale"]
    dvariance = np.sum(dx_norm * centered, axis=0) * -0.5 * inverse**3
    dmean = np.sum(dx_norm * -inverse, axis=0)
    dx = dx_norm * inverse + dvariance * 2 * centered / m + dmean / m
    dscale = np.sum(dy * centered * inverse, axis=0)
    dshift = np.sum(dy, axis=0)
    return dx, dscale, dshift


rng = np.random.default_rng(14)
LAYER = forward, backward, *map(rng.standard_normal, [(6, 3), 3, 3])
