"""Softmax regression. Grade with: grader run SUBMISSION --assignment examples/softmax.py"""

import numpy as np

from grader import Assignment, Function, Part


def softmax_cost(W, b, X, y, lambda_):
    """Return the regularized mean cross-entropy J, and its gradients. y has labels from 0."""
    Z = X @ W + b
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    Y = np.eye(len(b))[y]
    J = -np.sum(Y * log_P) / len(X) + lambda_ / 2 * np.sum(W**2)
    dZ = (np.exp(log_P) - Y) / len(X)
    return J, X.T @ dZ + lambda_ * W, dZ.sum(axis=0)


def draw_inputs(draw):
    W, b, X = draw.normal((4, 3)), draw.normal(3), draw.normal((7, 4))
    return {"W": W, "b": b, "X": X, "y": draw.labels(3, 7), "lambda_": 0.0}


def draw_penalised_inputs(draw):
    return draw_inputs(draw) | {"lambda_": 0.3}


cost = Function(softmax_cost, outputs=["J", "dW", "db"], gradient_of=["W", "b"])
assignment = Assignment(
    "softmax",
    [
        Part("cost", "Cost", 30, cost, draw_inputs, ["J"]),
        Part("gradient", "Gradient", 50, cost, draw_inputs, ["dW", "db"]),
        Part("penalty", "Penalty", 20, cost, draw_penalised_inputs, builds_on="gradient"),
    ],
)
