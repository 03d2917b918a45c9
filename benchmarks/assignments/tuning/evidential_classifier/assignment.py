"""Evidential classification: the expected squared error under a Dirichlet distribution."""

import numpy as np

from grader import Assignment, Function, Part


def compute_evidential_loss(W, b, X, y, penalty):
    """Return loss, dW and db. y has labels from 0, and Y is its one-hot encoding.

    evidence = softplus(X @ W + b), alpha = evidence + 1, S is the row sum of alpha, P = alpha / S.
    The loss is the mean over examples of the sum over classes of
    (Y - P)**2 + P * (1 - P) / (S + 1) + penalty * (1 - Y) * evidence.
    """
    Z = X @ W + b
    evidence = np.logaddexp(0, Z)
    S = np.sum(evidence + 1, axis=1, keepdims=True)
    P = (evidence + 1) / S
    Y = np.eye(len(b))[y]
    variance = P * (1 - P) / (S + 1)
    loss = np.sum((Y - P) ** 2 + variance + penalty * (1 - Y) * evidence) / len(X)
    dP = 2 * (P - Y) + (1 - 2 * P) / (S + 1)
    dS = -np.sum(dP * P / S + variance / (S + 1), axis=1, keepdims=True)
    dZ = (dP / S + dS + penalty * (1 - Y)) / (1 + np.exp(-Z)) / len(X)
    return loss, X.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    W, b, X = draw.normal((4, 3)), draw.normal(3), draw.normal((6, 4))
    return {"W": W, "b": b, "X": X, "y": draw.labels(3, 6), "penalty": 0.0}


def draw_penalized_inputs(draw):
    return draw_inputs(draw) | {"penalty": 0.15}


loss = Function(compute_evidential_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Bayes risk", 30, loss, draw_inputs, ["loss"]),
    Part("gradient", "Gradients", 50, loss, draw_inputs, ["dW", "db"]),
    Part("penalty", "Evidence penalty", 20, loss, draw_penalized_inputs, builds_on="gradient"),
]
assignment = Assignment("evidential_classifier", parts)
