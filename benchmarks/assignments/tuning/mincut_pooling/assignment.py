"""Soft graph clustering with a normalized cut objective and an orthogonality penalty."""

import numpy as np

from grader import Assignment, Function, Part


def compute_pooling_loss(W, b, X, A, penalty):
    """Return loss, dW and db. A is a symmetric weighted adjacency matrix with degree matrix D.

    S is the row-wise softmax of X @ W + b, with k columns, and G = S.T @ S. The loss is
    -trace(S.T @ A @ S) / trace(S.T @ D @ S) + penalty * norm(G / norm(G) - I / sqrt(k)),
    where norm is the Frobenius norm.
    """
    Z = X @ W + b
    S = np.exp(Z - np.logaddexp.reduce(Z, axis=1, keepdims=True))
    AS, DS = A @ S, A.sum(axis=1, keepdims=True) * S
    cut, volume = np.sum(S * AS), np.sum(S * DS)
    G = S.T @ S
    U = G / np.linalg.norm(G)
    R = U - np.eye(len(b)) / np.sqrt(len(b))
    dU = penalty * R / np.linalg.norm(R)
    dG = (dU - U * np.sum(dU * U)) / np.linalg.norm(G)
    dS = 2 * (cut / volume * DS - AS) / volume + 2 * S @ dG
    dZ = S * (dS - np.sum(dS * S, axis=1, keepdims=True))
    return -cut / volume + penalty * np.linalg.norm(R), X.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    upper = np.triu(draw.uniform(0, 1, (6, 6)), 1)
    W, b, X = draw.normal((4, 3)) * 0.7, draw.normal(3) * 0.5, draw.normal((6, 4))
    return {"W": W, "b": b, "X": X, "A": upper + upper.T, "penalty": 0.0}


def draw_penalized_inputs(draw):
    return draw_inputs(draw) | {"penalty": 0.7}


loss = Function(compute_pooling_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Cut loss", 25, loss, draw_inputs, ["loss"]),
    Part("cut", "Cut gradients", 40, loss, draw_inputs, ["dW", "db"]),
    Part("penalty", "Orthogonality penalty", 35, loss, draw_penalized_inputs, builds_on="cut"),
]
assignment = Assignment("mincut_pooling", parts)
