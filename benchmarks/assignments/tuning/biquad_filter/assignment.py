"""Backpropagation through time for a second-order recursive filter with soft clipping."""

import numpy as np

from grader import Assignment, Function, Part


def compute_filter_loss(b, a, x, target):
    """Return loss, db, da and dx. x and y are zero before sample 0.

    y[t] = b[0] * x[t] + b[1] * x[t - 1] + b[2] * x[t - 2] - a[0] * y[t - 1] - a[1] * y[t - 2].
    The loss is the error-to-signal ratio sum((tanh(y) - target)**2) / sum(target**2).
    """
    T = len(x)
    padded, y = np.pad(x, (2, 0)), np.zeros(T + 2)
    for t in range(T):
        y[t + 2] = b[::-1] @ padded[t : t + 3] - a[::-1] @ y[t : t + 2]
    out = np.tanh(y[2:])
    energy = np.sum(target**2)
    dy = np.pad(2 * (out - target) * (1 - out**2) / energy, (0, 2))
    for t in reversed(range(T)):
        dy[t] -= a @ dy[t + 1 : t + 3]
    db = np.array([dy[:T] @ padded[2 - k : T + 2 - k] for k in range(3)])
    da = np.array([-dy[:T] @ y[2 - k : T + 2 - k] for k in (1, 2)])
    return np.sum((out - target) ** 2) / energy, db, da, np.correlate(dy, b)


def draw_inputs(draw):
    b, a = draw.signed(0.2, 0.8, 3), draw.signed(0.15, 0.45, 2)
    return {"b": b, "a": a, "x": draw.normal(9), "target": draw.uniform(-1, 1, 9)}


loss = Function(compute_filter_loss, ["loss", "db", "da", "dx"], gradient_of=["b", "a", "x"])
parts = [
    Part("loss", "Error-to-signal ratio", 25, loss, draw_inputs, ["loss"]),
    Part("feedforward", "Feedforward gradient", 25, loss, draw_inputs, ["db"]),
    Part("feedback", "Feedback gradient", 30, loss, draw_inputs, ["da"]),
    Part("input", "Input gradient", 20, loss, draw_inputs, ["dx"]),
]
assignment = Assignment("biquad_filter", parts)
