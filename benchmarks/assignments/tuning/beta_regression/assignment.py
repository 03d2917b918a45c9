"""Regression of proportions with a beta likelihood and a variable precision."""

import numpy as np
from scipy.special import betaln, digamma, expit

from grader import Assignment, Function, Part


def compute_beta_loss(w, v, X, Z, y):
    """Return the mean negative log-likelihood, dw and dv. Each y is in (0, 1).

    With mu = sigmoid(X @ w) and phi = exp(Z @ v), y follows Beta(mu * phi, (1 - mu) * phi).
    """
    mu, phi = expit(X @ w), np.exp(Z @ v)
    a, b = mu * phi, (1 - mu) * phi
    loss = np.mean(betaln(a, b) - (a - 1) * np.log(y) - (b - 1) * np.log1p(-y))
    da = (digamma(a) - digamma(phi) - np.log(y)) / len(y)
    db = (digamma(b) - digamma(phi) - np.log1p(-y)) / len(y)
    return loss, X.T @ ((da - db) * a * (1 - mu)), Z.T @ (da * a + db * b)


def draw_inputs(draw):
    return {
        "w": draw.normal(4) / 2,
        "v": draw.uniform(0.3, 1, 2),
        "X": draw.normal((7, 4)),
        "Z": draw.uniform(0, 2, (7, 2)),
        "y": draw.uniform(0.05, 0.95, 7),
    }


loss = Function(compute_beta_loss, ["loss", "dw", "dv"], ["w", "v"])
parts = [
    Part("likelihood", "Likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("mean", "Mean model gradient", 35, loss, draw_inputs, ["dw"]),
    Part("precision", "Precision model gradient", 35, loss, draw_inputs, ["dv"]),
]
assignment = Assignment("beta_regression", parts)
