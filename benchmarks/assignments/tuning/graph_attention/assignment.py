"""The forward and backward passes of a single-head graph attention layer."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(X, W, a_self, a_neighbor, A):
    """Return out and a cache. A[i, j] is 1 if node i attends to node j, and its diagonal is 1.

    With H = X @ W, the score of (i, j) is a leaky ReLU, with slope 0.2, of
    H[i] @ a_self + H[j] @ a_neighbor. out[i] is the mean of H[j] over the nodes that i attends to,
    weighted by the softmax of their scores.
    """
    H = X @ W
    S = (H @ a_self)[:, None] + H @ a_neighbor
    slope = np.where(S > 0, 1, 0.2)
    E = A * np.exp(slope * S)
    P = E / E.sum(axis=1, keepdims=True)
    return P @ H, (X, W, a_self, a_neighbor, H, slope, P)


def run_backward(dout, cache):
    """Return dX, dW, da_self and da_neighbor."""
    X, W, a_self, a_neighbor, H, slope, P = cache
    dP = dout @ H.T
    dS = slope * P * (dP - np.sum(dP * P, axis=1, keepdims=True))
    rows, columns = dS.sum(axis=1), dS.sum(axis=0)
    dH = P.T @ dout + np.outer(rows, a_self) + np.outer(columns, a_neighbor)
    return dH @ W.T, X.T @ dH, rows @ H, columns @ H


def draw_inputs(draw):
    shapes = {"X": (7, 4), "W": (4, 3), "a_self": 3, "a_neighbor": 3}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"A": np.maximum(draw.uniform(0, 1, (7, 7)) < 0.55, np.eye(7))}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dX", "dW", "da_self", "da_neighbor"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("attention", "Attention gradients", 35, backward, draw_inputs, ["da_self", "da_neighbor"]),
    Part("projection", "Projection gradients", 35, backward, draw_inputs, ["dX", "dW"]),
]
assignment = Assignment("graph_attention", parts)
