"""Differentiate a validation loss through the solution of weighted ridge regression."""

import numpy as np

from grader import Assignment, Function, Part


def fit_ridge(log_penalties, weights, X, y):
    """Return theta, which minimizes weights @ (X @ theta - y)**2 + penalties @ theta**2."""
    return np.linalg.solve(
        (X.T * weights) @ X + np.diag(np.exp(log_penalties)), X.T @ (weights * y)
    )


def compute_validation_loss(log_penalties, weights, X, y, X_val, y_val):
    """Return the validation mean squared error of fit_ridge, dlog_penalties and dweights."""
    theta = fit_ridge(log_penalties, weights, X, y)
    penalties = np.exp(log_penalties)
    error = X_val @ theta - y_val
    dtheta = 2 * X_val.T @ error / len(error)
    adjoint = np.linalg.solve((X.T * weights) @ X + np.diag(penalties), dtheta)
    return np.mean(error**2), -adjoint * penalties * theta, (X @ adjoint) * (y - X @ theta)


def draw_training_inputs(draw):
    return {
        "log_penalties": draw.uniform(-1, 1, 3),
        "weights": draw.uniform(0.4, 1.6, 7),
        "X": draw.normal((7, 3)),
        "y": draw.normal(7),
    }


def draw_inputs(draw):
    return draw_training_inputs(draw) | {"X_val": draw.normal((5, 3)), "y_val": draw.normal(5)}


fit = Function(fit_ridge, ["theta"])
outputs = ["loss", "dlog_penalties", "dweights"]
loss = Function(compute_validation_loss, outputs, ["log_penalties", "weights"])
parts = [
    Part("fit", "Ridge solution", 20, fit, draw_training_inputs),
    Part("loss", "Validation loss", 15, loss, draw_inputs, ["loss"]),
    Part("penalties", "Penalty gradient", 30, loss, draw_inputs, ["dlog_penalties"]),
    Part("weights", "Example weight gradient", 35, loss, draw_inputs, ["dweights"]),
]
assignment = Assignment("ridge_hypergradient", parts)
