"""The forward and backward passes of a depthwise separable convolution with ReLU6."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, K, P, b):
    """Return out and a cache. x is (channels, height, width) and K is (channels, k, k).

    z[c] is the valid cross-correlation of x[c] with K[c], and h = clip(z, 0, 6).
    out[o] is b[o] plus the sum over c of P[o, c] * h[c].
    """
    windows = np.lib.stride_tricks.sliding_window_view(x, K.shape[1:], axis=(1, 2))
    z = np.einsum("cijuv,cuv->cij", windows, K)
    h = np.clip(z, 0, 6)
    return np.einsum("oc,cij->oij", P, h) + b[:, None, None], (x, windows, z, h, K, P)


def run_backward(dout, cache):
    """Return dx, dK, dP and db."""
    x, windows, z, h, K, P = cache
    dz = np.einsum("oc,oij->cij", P, dout) * ((z > 0) & (z < 6))
    dx = np.zeros_like(x)
    for u, v in np.ndindex(K.shape[1:]):
        dx[:, u : u + z.shape[1], v : v + z.shape[2]] += dz * K[:, u, v, None, None]
    dK = np.einsum("cijuv,cij->cuv", windows, dz)
    return dx, dK, np.einsum("oij,cij->oc", dout, h), dout.sum(axis=(1, 2))


def draw_inputs(draw):
    shapes = {"x": (2, 5, 6), "K": (2, 3, 3), "P": (4, 2), "b": 4}
    return {name: draw.normal(shape) * 1.4 for name, shape in shapes.items()}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dx", "dK", "dP", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("pointwise", "Pointwise gradients", 25, backward, draw_inputs, ["dP", "db"]),
    Part("depthwise", "Depthwise gradient", 25, backward, draw_inputs, ["dK"]),
    Part("input", "Input gradient", 25, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("depthwise_separable_convolution", parts)
