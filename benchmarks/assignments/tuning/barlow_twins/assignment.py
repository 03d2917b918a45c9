"""Self-supervised learning with the Barlow Twins redundancy-reduction loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_redundancy_loss(W, b, X1, X2, lambda_):
    """Return loss, dW and db. X1 and X2 are two augmented views of one batch, in rows.

    Each view is embedded as tanh(X @ W + b). C[i, j] is the cosine similarity, without centering,
    of column i of the first embedding and column j of the second. The loss is
    sum((1 - C[i, i])**2) + lambda_ * sum(C[i, j]**2 for i != j).
    """
    H1, H2 = np.tanh(X1 @ W + b), np.tanh(X2 @ W + b)
    norm1, norm2 = np.linalg.norm(H1, axis=0), np.linalg.norm(H2, axis=0)
    U1, U2 = H1 / norm1, H2 / norm2
    C = U1.T @ U2
    identity = np.eye(len(C))
    weights = identity + lambda_ * (1 - identity)
    loss = np.sum(weights * (C - identity) ** 2)
    dC = 2 * weights * (C - identity)
    dZ1 = (U2 @ dC.T - U1 * np.sum(dC * C, axis=1)) / norm1 * (1 - H1**2)
    dZ2 = (U1 @ dC - U2 * np.sum(dC * C, axis=0)) / norm2 * (1 - H2**2)
    return loss, X1.T @ dZ1 + X2.T @ dZ2, np.sum(dZ1 + dZ2, axis=0)


def draw_inputs(draw):
    X = draw.normal((7, 4))
    views = {name: X + 0.7 * draw.normal(X.shape) for name in ("X1", "X2")}
    return views | {"W": draw.normal((4, 3)) / 2, "b": draw.normal(3) / 2, "lambda_": 0.3}


def draw_invariance_inputs(draw):
    return draw_inputs(draw) | {"lambda_": 0.0}


loss = Function(compute_redundancy_loss, ["loss", "dW", "db"], ["W", "b"])
parts = [
    Part("loss", "Loss", 30, loss, draw_inputs, ["loss"]),
    Part("diagonal", "Invariance gradients", 40, loss, draw_invariance_inputs, ["dW", "db"]),
    Part("full", "Full gradients", 30, loss, draw_inputs, ["dW", "db"], builds_on="diagonal"),
]
assignment = Assignment("barlow_twins", parts)
