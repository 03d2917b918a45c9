"""A one-dimensional convolution without padding. x is channels × time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from grader import Assignment, Function, Part


def conv_forward(x, w, b):
    windows = sliding_window_view(x, w.shape[2], axis=1)
    return np.einsum("ctk,fck->ft", windows, w) + b[:, None]


def conv_backward(dout, x, w):
    width = w.shape[2]
    padded = np.pad(dout, ((0, 0), (width - 1, width - 1)))
    dx = np.einsum("ftk,fck->ct", sliding_window_view(padded, width, axis=1), w[:, :, ::-1])
    dw = np.einsum("ft,ctk->fck", dout, sliding_window_view(x, width, axis=1))
    return dx, dw, dout.sum(axis=1)


def draw_forward(draw):
    return {"x": draw.normal((2, 8)), "w": draw.normal((4, 2, 3)), "b": draw.normal(4)}


def draw_backward(draw):
    return {"dout": draw.normal((4, 6)), "x": draw.normal((2, 8)), "w": draw.normal((4, 2, 3))}


parts = [
    Part("forward", "Forward", 40, Function(conv_forward, ["out"]), draw_forward),
    Part("backward", "Backward", 60, Function(conv_backward, ["dx", "dw", "db"]), draw_backward),
]
assignment = Assignment("conv", parts)
