"""One step of an RNN. Grade with: grader run SUBMISSION --assignment examples/rnn.py"""

import numpy as np

from grader import Assignment, Function, Part


def rnn_step_forward(x, h, Wx, Wh, b):
    """Return next_h, the tanh of the weighted sums of x and h plus b, and a cache."""
    next_h = np.tanh(x @ Wx + h @ Wh + b)
    return next_h, (x, h, Wx, Wh, next_h)


def rnn_step_backward(dnext_h, cache):
    """Return dx, dh, dWx, dWh and db."""
    x, h, Wx, Wh, next_h = cache
    da = dnext_h * (1 - next_h**2)
    return da @ Wx.T, da @ Wh.T, x.T @ da, h.T @ da, da.sum(axis=0)


def draw_inputs(draw):
    shapes = {"x": (3, 4), "h": (3, 5), "Wx": (4, 5), "Wh": (5, 5), "b": 5}
    return {name: draw.normal(shape) / 2 for name, shape in shapes.items()}


forward = Function(rnn_step_forward, ["next_h"], cache="cache")
backward = Function(rnn_step_backward, ["dx", "dh", "dWx", "dWh", "db"], forward=forward)
assignment = Assignment(
    "rnn",
    [
        Part("forward", "Forward", 40, forward, draw_inputs),
        Part("backward", "Backward", 60, backward, draw_inputs),
    ],
)
