"""A frozen linear layer with a low-rank adapter, followed by the tanh form of GELU."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, W, A, B, alpha):
    """Return out and a cache. A is (D, rank), B is (rank, M), and W is frozen.

    z = x @ W + alpha / rank * x @ A @ B, and
    out = z / 2 * (1 + tanh(sqrt(2 / pi) * (z + 0.044715 * z**3))).
    """
    scale = alpha / A.shape[1]
    h = x @ A
    z = x @ W + scale * h @ B
    t = np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))
    return z / 2 * (1 + t), (x, W, A, B, scale, h, z, t)


def run_backward(dout, cache):
    """Return dx, dA and dB."""
    x, W, A, B, scale, h, z, t = cache
    slope = np.sqrt(2 / np.pi) * (1 + 3 * 0.044715 * z**2)
    dz = dout * (1 + t + z * (1 - t**2) * slope) / 2
    dh = scale * dz @ B.T
    return dz @ W.T + dh @ A.T, x.T @ dh, scale * h.T @ dz


def draw_inputs(draw):
    shapes = {"x": (6, 5), "W": (5, 4), "A": (5, 2), "B": (2, 4)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {"alpha": 3.0}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dx", "dA", "dB"], forward=forward)
parts = [
    Part("forward", "Forward pass", 28, forward, draw_inputs),
    Part("input", "Gradients: input", 36, backward, draw_inputs, ["dx"]),
    Part("adapter", "Gradients: adapter", 36, backward, draw_inputs, ["dA", "dB"]),
]
assignment = Assignment("low_rank_adapter", parts)
