"""A strided one-dimensional transposed convolution, as in the upsampling layers of a vocoder."""

import numpy as np

from grader import Assignment, Function, Part


def upsample_signal(x, w, b, stride, crop):
    """Return out and a cache. x is (N, C, L), w is (C, F, K), and b is (F,).

    Each x[n, c, i] * w[c, f, k] is added to full[n, f, i * stride + k], whose length is
    (L - 1) * stride + K. out is full without its first and last crop samples, plus b[f].
    """
    span = (x.shape[2] - 1) * stride + 1
    full = np.zeros((len(x), len(b), span + w.shape[2] - 1))
    for k in range(w.shape[2]):
        full[:, :, k : k + span : stride] += w[:, :, k].T @ x
    return full[:, :, crop : full.shape[2] - crop] + b[:, None], (x, w, stride, crop)


def backprop_upsampling(dout, cache):
    """Return dx, dw and db."""
    x, w, stride, crop = cache
    dfull = np.pad(dout, ((0, 0), (0, 0), (crop, crop)))
    indices = stride * np.arange(x.shape[2])[:, None] + np.arange(w.shape[2])
    windows = dfull[:, :, indices]
    dx = np.einsum("nflk,cfk->ncl", windows, w)
    return dx, np.einsum("nflk,ncl->cfk", windows, x), dout.sum(axis=(0, 2))


def draw_inputs(draw):
    return [
        {
            "x": draw.normal((2, 3, 5)),
            "w": draw.normal((3, 2, 4)),
            "b": draw.normal(2),
            "stride": stride,
            "crop": crop,
        }
        for stride, crop in [(2, 1), (1, 0), (3, 2)]
    ]


forward = Function(upsample_signal, ["out"], cache="cache")
backward = Function(backprop_upsampling, ["dx", "dw", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 35, forward, draw_inputs),
    Part("input", "Input gradient", 30, backward, draw_inputs, ["dx"]),
    Part("parameters", "Parameter gradients", 35, backward, draw_inputs, ["dw", "db"]),
]
assignment = Assignment("transposed_convolution", parts)
