"""A dense layer that maps to the simplex by the stick-breaking construction."""

import numpy as np

from grader import Assignment, Function, Part


def run_stick_forward(x, W, b):
    """Return probs, of shape (N, K + 1), and a cache. W is (D, K).

    With v = sigmoid(x @ W + b), probs[:, k] is v[:, k] times the product of 1 - v[:, j] over
    j < k. The last column is the product of 1 - v[:, j] over all j.
    """
    v = 1 / (1 + np.exp(-(x @ W + b)))
    ones = np.ones((len(x), 1))
    probs = np.hstack([v, ones]) * np.hstack([ones, np.cumprod(1 - v, axis=1)])
    return probs, (x, W, v, probs)


def run_stick_backward(dprobs, cache):
    """Return dx, dW and db."""
    x, W, v, probs = cache
    G = dprobs * probs
    tails = G.sum(1, keepdims=True) - np.cumsum(G, axis=1)
    dz = G[:, :-1] * (1 - v) - tails[:, :-1] * v
    return dz @ W.T, x.T @ dz, dz.sum(0)


def draw_inputs(draw):
    return {"x": draw.normal((6, 2)), "W": draw.normal((2, 4)) * 0.7, "b": draw.normal(4) / 2 - 0.5}


forward = Function(run_stick_forward, ["probs"], cache="cache")
backward = Function(run_stick_backward, ["dx", "dW", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 35, forward, draw_inputs),
    Part("backward", "Backward pass", 65, backward, draw_inputs),
]
assignment = Assignment("stick_breaking_layer", parts)
