"""The location-based addressing of a neural Turing machine: interpolate, shift and sharpen."""

import numpy as np

from grader import Assignment, Function, Part


def compute_address(content, previous, gate, shift, gamma):
    """Return w and a cache. content and previous are positive vectors; gate and gamma are scalars.

    g = gate * content + (1 - gate) * previous. shift has the weights of the offsets -1, 0 and 1:
    s[i] = shift[0] * g[i + 1] + shift[1] * g[i] + shift[2] * g[i - 1], with circular indices.
    w = s**gamma / sum(s**gamma).
    """
    g = gate * content + (1 - gate) * previous
    rolled = np.stack([np.roll(g, offset) for offset in (-1, 0, 1)])
    s = shift @ rolled
    w = s**gamma / np.sum(s**gamma)
    return w, (content, previous, gate, shift, gamma, rolled, s, w)


def backprop_address(dw, cache):
    """Return dcontent, dprevious, dgate, dshift and dgamma."""
    content, previous, gate, shift, gamma, rolled, s, w = cache
    dz = w * (dw - dw @ w)
    ds = gamma * dz / s
    dg = shift @ np.stack([np.roll(ds, offset) for offset in (1, 0, -1)])
    return gate * dg, (1 - gate) * dg, dg @ (content - previous), rolled @ ds, dz @ np.log(s)


def draw_distribution(draw, size):
    weights = draw.uniform(0.2, 1, size) ** 2
    return weights / weights.sum()


def draw_inputs(draw):
    return {
        "content": draw_distribution(draw, 6),
        "previous": draw_distribution(draw, 6),
        "gate": float(draw.generator.uniform(0.15, 0.85)),
        "shift": draw_distribution(draw, 3),
        "gamma": float(draw.generator.uniform(1.5, 3)),
    }


forward = Function(compute_address, ["w"], cache="cache")
outputs = ["dcontent", "dprevious", "dgate", "dshift", "dgamma"]
backward = Function(backprop_address, outputs, forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("sharpening", "Sharpening", 20, backward, draw_inputs, ["dgamma"]),
    Part("shift", "Circular shift", 25, backward, draw_inputs, ["dshift"]),
    Part("interpolation", "Interpolation", 30, backward, draw_inputs, outputs[:3]),
]
assignment = Assignment("neural_turing_addressing", parts)
