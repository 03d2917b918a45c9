"""Generalized-mean pooling for image retrieval, with a learned exponent for each channel."""

import numpy as np

from grader import Assignment, Function, Part


def pool_features(x, p, eps):
    """Return out, of shape (N, C), and a cache. x is (N, C, H, W), and p is (C,).

    out[n, c] = mean(maximum(x[n, c], eps)**p[c])**(1 / p[c]).
    """
    clamped = np.maximum(x, eps)
    powers = clamped ** p[:, None, None]
    mean = powers.mean(axis=(2, 3))
    out = mean ** (1 / p)
    return out, (x, p, eps, clamped, powers, mean, out)


def backprop_pooling(dout, cache):
    """Return dx and dp."""
    x, p, eps, clamped, powers, mean, out = cache
    dmean = dout * out / (p * mean)
    dlog_powers = dmean[:, :, None, None] * powers / x[0, 0].size
    dx = (x > eps) * dlog_powers * p[:, None, None] / clamped
    dp = np.sum(dlog_powers * np.log(clamped), axis=(0, 2, 3))
    return dx, dp - np.sum(dout * out * np.log(mean), axis=0) / p**2


def draw_inputs(draw):
    return {"x": draw.normal((2, 3, 2, 4)) + 0.8, "p": draw.uniform(1.5, 3.5, 3), "eps": 0.1}


forward = Function(pool_features, ["out"], cache="cache")
backward = Function(backprop_pooling, ["dx", "dp"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("input", "Input gradient", 35, backward, draw_inputs, ["dx"]),
    Part("exponent", "Exponent gradient", 40, backward, draw_inputs, ["dp"]),
]
assignment = Assignment("generalized_mean_pooling", parts)
