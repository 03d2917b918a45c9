"""A trainable rational activation function whose denominator has no real root."""

import numpy as np

from grader import Assignment, Function, Part


def run_rational_forward(x, a, b):
    """Return out and a cache. x is (N, D), and out = P(x) / (1 + abs(S(x))) elementwise.

    P(x) = a[0] + a[1] * x + a[2] * x**2 + ..., and S(x) = b[0] * x + b[1] * x**2 + ...
    b has fewer entries than a.
    """
    powers = x[..., None] ** np.arange(len(a))
    S = powers[..., 1 : len(b) + 1] @ b
    out = powers @ a / (1 + np.abs(S))
    return out, (a, b, powers, S, out)


def run_rational_backward(dout, cache):
    """Return dx, da and db."""
    a, b, powers, S, out = cache
    dP = dout / (1 + np.abs(S))
    dS = -dP * out * np.sign(S)
    P_slope = powers[..., :-1] @ (a[1:] * np.arange(1, len(a)))
    S_slope = powers[..., : len(b)] @ (b * np.arange(1, len(b) + 1))
    da = np.tensordot(dP, powers, 2)
    return dP * P_slope + dS * S_slope, da, np.tensordot(dS, powers[..., 1 : len(b) + 1], 2)


def draw_inputs(draw):
    return {"x": draw.signed(0.2, 2, (3, 5)), "a": draw.normal(4), "b": draw.signed(0.3, 1, 2)}


forward = Function(run_rational_forward, ["out"], cache="cache")
backward = Function(run_rational_backward, ["dx", "da", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("input", "Input gradient", 35, backward, draw_inputs, ["dx"]),
    Part("coefficients", "Coefficient gradients", 40, backward, draw_inputs, ["da", "db"]),
]
assignment = Assignment("rational_activation", parts)
