"""Score matching with the exact divergence of a score network with one hidden layer."""

import numpy as np

from grader import Assignment, Function, Part


def compute_score_loss(W, b, V, X):
    """Return loss, dW, db and dV. X is (N, D), W is (D, H) and V is (H, D).

    The score is s(x) = tanh(x @ W + b) @ V. The loss is the mean over the rows x of X of
    |s(x)|**2 / 2 plus the trace of the Jacobian of s at x.
    """
    H = np.tanh(X @ W + b)
    slope = 1 - H**2
    S = H @ V
    c = np.sum(W.T * V, axis=1)
    loss = np.mean(np.sum(S**2, axis=1) / 2 + slope @ c)
    dZ = (S @ V.T - 2 * H * c) * slope / len(X)
    dc = slope.mean(0)
    return loss, X.T @ dZ + V.T * dc, dZ.sum(0), H.T @ S / len(X) + (W * dc).T


def draw_inputs(draw):
    shapes = {"W": (3, 4), "b": 4, "V": (4, 3), "X": (6, 3)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}


loss = Function(compute_score_loss, ["loss", "dW", "db", "dV"], ["W", "b", "V"])
parts = [
    Part("loss", "Score matching objective", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output layer gradient", 30, loss, draw_inputs, ["dV"]),
    Part("hidden", "Hidden layer gradients", 40, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("implicit_score_matching", parts)
