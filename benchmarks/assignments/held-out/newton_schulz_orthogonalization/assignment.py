"""Approximate orthogonalization of a weight matrix by unrolled Newton-Schulz iterations."""

import numpy as np

from grader import Assignment, Function, Part


def run_orthogonal_forward(x, W, step_count):
    """Return out and a cache. x is (N, D), and W is (D, M).

    Q starts as W divided by its Frobenius norm. Each of the step_count iterations sets
    Q = 1.5 * Q - 0.5 * Q @ Q.T @ Q. Finally, out = x @ Q.
    """
    norm = np.linalg.norm(W)
    iterates = [W / norm]
    for _ in range(step_count):
        Q = iterates[-1]
        iterates.append(1.5 * Q - 0.5 * Q @ Q.T @ Q)
    return x @ iterates[-1], (x, norm, iterates)


def run_orthogonal_backward(dout, cache):
    """Return dx and dW."""
    x, norm, iterates = cache
    G = x.T @ dout
    for Q in reversed(iterates[:-1]):
        G = 1.5 * G - 0.5 * (G @ Q.T @ Q + Q @ G.T @ Q + Q @ Q.T @ G)
    return dout @ iterates[-1].T, (G - iterates[0] * np.sum(G * iterates[0])) / norm


def draw_inputs(draw):
    return {"x": draw.normal((5, 4)), "W": draw.normal((4, 3)), "step_count": 3}


forward = Function(run_orthogonal_forward, ["out"], cache="cache")
backward = Function(run_orthogonal_backward, ["dx", "dW"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("input", "Input gradient", 15, backward, draw_inputs, ["dx"]),
    Part("weights", "Weight gradient", 55, backward, draw_inputs, ["dW"]),
]
assignment = Assignment("newton_schulz_orthogonalization", parts)
