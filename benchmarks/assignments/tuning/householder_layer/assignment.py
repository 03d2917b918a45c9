"""An orthogonal layer parameterized by a product of Householder reflections."""

import numpy as np

from grader import Assignment, Function, Part


def apply_reflections(x, V, b):
    """Return out and a cache. x is (N, D), and V is (K, D), with rows that are not normalized.

    For each row v of V in order, every row h becomes h - 2 * (h @ v) / (v @ v) * v.
    out is the final value plus b.
    """
    states = [x]
    for v in V:
        states.append(states[-1] - 2 * np.outer(states[-1] @ v, v) / (v @ v))
    return states[-1] + b, (V, states)


def backprop_reflections(dout, cache):
    """Return dx, dV and db."""
    V, states = cache
    dh, dV = dout, np.zeros_like(V)
    for k in reversed(range(len(V))):
        v, h = V[k], states[k]
        forward_coefficients = h @ v / (v @ v)
        backward_coefficients = dh @ v / (v @ v)
        dV[k] = -2 * (forward_coefficients @ dh + backward_coefficients @ h)
        dV[k] += 4 * (forward_coefficients @ backward_coefficients) * v
        dh = dh - 2 * np.outer(backward_coefficients, v)
    return dh, dV, dout.sum(axis=0)


def draw_inputs(draw):
    return {"x": draw.normal((5, 4)), "V": draw.signed(0.3, 1.5, (3, 4)), "b": draw.normal(4)}


forward = Function(apply_reflections, ["out"], cache="cache")
backward = Function(backprop_reflections, ["dx", "dV", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("input", "Input and bias gradients", 30, backward, draw_inputs, ["dx", "db"]),
    Part("vectors", "Reflection gradients", 45, backward, draw_inputs, ["dV"]),
]
assignment = Assignment("householder_layer", parts)
