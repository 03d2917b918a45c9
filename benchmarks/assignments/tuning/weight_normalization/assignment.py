"""A weight-normalized dense layer followed by an ELU."""

import numpy as np

from grader import Assignment, Function, Part


def run_dense_forward(x, V, g, b):
    """Return out and a cache. x is (N, D), V is (D, M), and g and b are (M,).

    Column j of W is g[j] * V[:, j] / norm(V[:, j]), and z = x @ W + b. out is z where z > 0, and
    exp(z) - 1 elsewhere.
    """
    norms = np.linalg.norm(V, axis=0)
    directions = V / norms
    z = x @ (g * directions) + b
    return np.where(z > 0, z, np.expm1(z)), (x, g, norms, directions, z)


def run_dense_backward(dout, cache):
    """Return dx, dV, dg and db."""
    x, g, norms, directions, z = cache
    dz = dout * np.exp(np.minimum(z, 0))
    dW = x.T @ dz
    dg = np.sum(dW * directions, axis=0)
    return dz @ (g * directions).T, g / norms * (dW - dg * directions), dg, dz.sum(0)


def draw_inputs(draw):
    x, V = draw.normal((6, 4)), draw.normal((4, 3))
    return {"x": x, "V": V, "g": draw.uniform(0.5, 2, 3), "b": draw.normal(3) / 2}


forward = Function(run_dense_forward, ["out"], cache="cache")
backward = Function(run_dense_backward, ["dx", "dV", "dg", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("affine", "Input and bias gradients", 25, backward, draw_inputs, ["dx", "db"]),
    Part("gain", "Gain gradient", 20, backward, draw_inputs, ["dg"]),
    Part("direction", "Direction gradient", 30, backward, draw_inputs, ["dV"]),
]
assignment = Assignment("weight_normalization", parts)
