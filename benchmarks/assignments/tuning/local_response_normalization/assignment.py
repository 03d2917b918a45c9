"""Local response normalization across channels, as in AlexNet."""

import numpy as np

from grader import Assignment, Function, Part


def run_lrn_forward(x, radius, k, alpha, beta):
    """Return out and a cache. x is (N, C, H, W).

    out[:, c] = x[:, c] / (k + alpha * S[:, c])**beta, where S[:, c] is the sum of x[:, j]**2 over
    the channels j from 0 to C - 1 with abs(j - c) <= radius.
    """
    channels = np.arange(x.shape[1])
    band = (np.abs(channels[:, None] - channels) <= radius).astype(float)
    base = k + alpha * np.einsum("cj,njhw->nchw", band, x**2)
    out = x * base**-beta
    return out, (x, band, base, out, alpha, beta)


def run_lrn_backward(dout, cache):
    """Return dx."""
    x, band, base, out, alpha, beta = cache
    pooled = np.einsum("cj,nchw->njhw", band, dout * out / base)
    return dout * base**-beta - 2 * alpha * beta * x * pooled


def draw_inputs(draw):
    return {"x": draw.normal((2, 5, 2, 3)), "radius": 1, "k": 2.0, "alpha": 0.4, "beta": 0.75}


def draw_pointwise_inputs(draw):
    return draw_inputs(draw) | {"radius": 0}


forward = Function(run_lrn_forward, ["out"], cache="cache")
backward = Function(run_lrn_backward, ["dx"], forward=forward)
parts = [
    Part("forward", "Forward pass", 35, forward, draw_inputs),
    Part("pointwise", "Backward pass: radius 0", 25, backward, draw_pointwise_inputs),
    Part("window", "Backward pass: radius 1", 40, backward, draw_inputs, builds_on="pointwise"),
]
assignment = Assignment("local_response_normalization", parts)
