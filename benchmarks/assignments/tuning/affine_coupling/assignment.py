"""The forward and backward passes of a normalizing flow's affine coupling layer."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, W, b, Ws, Wt):
    """Return out, log_det and a cache. x1 is the first len(W) columns of x, and x2 the others.

    With h = tanh(x1 @ W + b) and s = tanh(h @ Ws), out concatenates x1 and
    x2 * exp(s) + h @ Wt. log_det holds the sum of each row of s.
    """
    x1, x2 = x[:, : len(W)], x[:, len(W) :]
    h = np.tanh(x1 @ W + b)
    s = np.tanh(h @ Ws)
    out = np.hstack([x1, x2 * np.exp(s) + h @ Wt])
    return out, s.sum(axis=1), (x1, x2, h, s, W, Ws, Wt)


def run_backward(dout, dlog_det, cache):
    """Return dx, dW, db, dWs and dWt, given the upstream gradients of out and log_det."""
    x1, x2, h, s, W, Ws, Wt = cache
    dy1, dy2 = dout[:, : len(W)], dout[:, len(W) :]
    dx2 = dy2 * np.exp(s)
    dzs = (dx2 * x2 + dlog_det[:, None]) * (1 - s**2)
    dz = (dzs @ Ws.T + dy2 @ Wt.T) * (1 - h**2)
    dx = np.hstack([dy1 + dz @ W.T, dx2])
    return dx, x1.T @ dz, dz.sum(axis=0), h.T @ dzs, h.T @ dy2


def draw_inputs(draw):
    shapes = {"x": (6, 5), "W": (2, 4), "b": 4, "Ws": (4, 3), "Wt": (4, 3)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}


forward = Function(run_forward, ["out", "log_det"], cache="cache")
backward = Function(run_backward, ["dx", "dW", "db", "dWs", "dWt"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("heads", "Scale and shift gradients", 30, backward, draw_inputs, ["dWs", "dWt"]),
    Part("hidden", "Hidden layer gradients", 25, backward, draw_inputs, ["dW", "db"]),
    Part("input", "Input gradient", 20, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("affine_coupling", parts)
