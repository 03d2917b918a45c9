"""The forward and backward passes of a squeeze-and-excitation block."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, W1, b1, W2, b2):
    """Return out and a cache. x has the shape (N, C, H, W).

    out is x with each channel multiplied by its entry of sigmoid(relu(z @ W1 + b1) @ W2 + b2),
    where z, of shape (N, C), is the spatial mean of x.
    """
    z = x.mean(axis=(2, 3))
    h = np.maximum(z @ W1 + b1, 0)
    s = 1 / (1 + np.exp(-(h @ W2 + b2)))
    return x * s[:, :, None, None], (x, z, h, s, W1, W2)


def run_backward(dout, cache):
    """Return dx, dW1, db1, dW2 and db2."""
    x, z, h, s, W1, W2 = cache
    da2 = np.sum(dout * x, axis=(2, 3)) * s * (1 - s)
    da1 = da2 @ W2.T * (h > 0)
    dz = da1 @ W1.T / (x.shape[2] * x.shape[3])
    dx = dout * s[:, :, None, None] + dz[:, :, None, None]
    return dx, z.T @ da1, da1.sum(axis=0), h.T @ da2, da2.sum(axis=0)


def draw_inputs(draw):
    shapes = {"W1": (6, 4), "b1": 4, "W2": (4, 6), "b2": 6}
    parameters = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return parameters | {"x": draw.normal((5, 6, 2, 3)) + draw.normal((5, 6, 1, 1))}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dx", "dW1", "db1", "dW2", "db2"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("gate", "Gate gradients", 25, backward, draw_inputs, ["dW2", "db2"]),
    Part("bottleneck", "Bottleneck gradients", 25, backward, draw_inputs, ["dW1", "db1"]),
    Part("input", "Input gradient", 25, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("squeeze_excitation", parts)
