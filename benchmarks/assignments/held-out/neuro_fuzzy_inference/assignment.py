"""A first-order Takagi-Sugeno fuzzy system with bell-shaped membership functions."""

import numpy as np

from grader import Assignment, Function, Part


def run_fuzzy_forward(X, centers, widths, A, b):
    """Return out with shape (N,), and a cache. X is (N, D); centers, widths and A are (R, D).

    Rule r fires with the product over d of 1 / (1 + ((x[d] - centers[r, d]) / widths[r, d])**2).
    out is the average of A[r] @ x + b[r] over the rules, weighted by their firing strengths.
    """
    U = (X[:, None] - centers) / widths
    strength = np.prod(1 / (1 + U**2), axis=2)
    share = strength / strength.sum(1, keepdims=True)
    F = X @ A.T + b
    out = np.sum(share * F, axis=1)
    return out, (X, widths, U, share, F, out)


def run_fuzzy_backward(dout, cache):
    """Return dcenters, dwidths, dA and db."""
    X, widths, U, share, F, out = cache
    dF = dout[:, None] * share
    dU = -2 * (dF * (F - out[:, None]))[:, :, None] * U / (1 + U**2)
    return -dU.sum(0) / widths, -np.sum(dU * U, axis=0) / widths, dF.T @ X, dF.sum(0)


def draw_inputs(draw):
    arrays = {
        "X": draw.normal((5, 2)),
        "centers": draw.normal((3, 2)),
        "widths": draw.uniform(0.6, 1.6, (3, 2)),
    }
    return arrays | {"A": draw.normal((3, 2)), "b": draw.normal(3)}


forward = Function(run_fuzzy_forward, ["out"], cache="cache")
backward = Function(run_fuzzy_backward, ["dcenters", "dwidths", "dA", "db"], forward=forward)
parts = [
    Part("forward", "Inference", 30, forward, draw_inputs),
    Part("consequents", "Consequent gradients", 25, backward, draw_inputs, ["dA", "db"]),
    Part("premises", "Premise gradients", 45, backward, draw_inputs, ["dcenters", "dwidths"]),
]
assignment = Assignment("neuro_fuzzy_inference", parts)
