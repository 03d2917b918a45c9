"""One step of an LSTM cell. The gates are stacked as input, forget, output, candidate."""

import numpy as np

from grader import Assignment, Function, Part


def compute_gates(x, h, Wx, Wh, b):
    i, f, o, g = np.split(x @ Wx + h @ Wh + b, 4, axis=1)
    return *(1 / (1 + np.exp(-gate)) for gate in (i, f, o)), np.tanh(g)


def lstm_forward(x, h, c, Wx, Wh, b):
    i, f, o, g = compute_gates(x, h, Wx, Wh, b)
    next_c = f * c + i * g
    return o * np.tanh(next_c), next_c


def lstm_backward(dh, dc, x, h, c, Wx, Wh, b):
    i, f, o, g = compute_gates(x, h, Wx, Wh, b)
    squashed = np.tanh(f * c + i * g)
    total = dc + dh * o * (1 - squashed**2)
    slopes = np.hstack([i * (1 - i), f * (1 - f), o * (1 - o), 1 - g**2])
    da = np.hstack([total * g, total * c, dh * squashed, total * i]) * slopes
    return da @ Wx.T, da @ Wh.T, total * f, x.T @ da, h.T @ da, da.sum(0)


def draw_forward(draw):
    shapes = {"x": (5, 4), "h": (5, 3), "c": (5, 3), "Wx": (4, 12), "Wh": (3, 12), "b": 12}
    return {name: draw.normal(shape) / 2 for name, shape in shapes.items()}


def draw_backward(draw):
    return {"dh": draw.normal((5, 3)), "dc": draw.normal((5, 3)), **draw_forward(draw)}


backward = Function(lstm_backward, ["dx", "dh", "dc", "dWx", "dWh", "db"])
parts = [
    Part("forward", "Forward", 40, Function(lstm_forward, ["h", "c"]), draw_forward),
    Part("backward", "Backward", 60, backward, draw_backward),
]
assignment = Assignment("lstm", parts)
