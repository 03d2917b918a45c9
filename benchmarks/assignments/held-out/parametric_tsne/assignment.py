"""Parametric t-SNE: a small encoder trained on the divergence between pairwise affinities."""

import numpy as np

from grader import Assignment, Function, Part


def compute_tsne_loss(W1, W2, X, P, nu):
    """Return loss, dW1 and dW2. P is symmetric, has a zero diagonal and sums to 1.

    Y = tanh(X @ W1) @ W2. Q[i, j] is proportional to (1 + |Y[i] - Y[j]|**2 / nu)**(-(nu + 1) / 2)
    for i != j, and sums to 1. The loss is the sum of P * log(P / Q) over i != j.
    """
    H = np.tanh(X @ W1)
    Y = H @ W2
    diff = Y[:, None] - Y
    base = 1 + np.sum(diff**2, axis=2) / nu
    mask = ~np.eye(len(X), dtype=bool)
    kernel = base ** (-(nu + 1) / 2) * mask
    Q = kernel / kernel.sum()
    loss = np.sum(P[mask] * np.log(P[mask] / Q[mask]))
    dY = 2 * (nu + 1) / nu * np.einsum("ij,ijd->id", (P - Q) / base, diff)
    return loss, X.T @ (dY @ W2.T * (1 - H**2)), H.T @ dY


def draw_inputs(draw):
    P = np.triu(draw.uniform(0.1, 1, (6, 6)), 1)
    weights = {"W1": draw.normal((3, 4)) * 0.6, "W2": draw.normal((4, 2))}
    return weights | {"X": draw.normal((6, 3)), "P": (P + P.T) / (2 * P.sum()), "nu": 2.5}


loss = Function(compute_tsne_loss, ["loss", "dW1", "dW2"], ["W1", "W2"])
parts = [
    Part("loss", "KL divergence", 35, loss, draw_inputs, ["loss"]),
    Part("gradient", "Encoder gradients", 65, loss, draw_inputs, ["dW1", "dW2"]),
]
assignment = Assignment("parametric_tsne", parts)
