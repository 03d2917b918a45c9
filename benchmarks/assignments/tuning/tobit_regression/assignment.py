"""Linear regression with targets that are censored from below."""

import numpy as np
from scipy.special import log_ndtr

from grader import Assignment, Function, Part


def compute_tobit_loss(w, b, log_sigma, X, y, limit):
    """Return the mean negative log-likelihood, dw, db and dlog_sigma.

    The latent target is normal with mean X @ w + b and standard deviation exp(log_sigma).
    y is the maximum of the latent target and limit, so a row with y == limit is censored.
    """
    sigma = np.exp(log_sigma)
    z = (y - X @ w - b) / sigma
    censored = y <= limit
    log_pdf = -(z**2 + np.log(2 * np.pi)) / 2
    log_cdf = log_ndtr(z)
    loss = -np.mean(np.where(censored, log_cdf, log_pdf - log_sigma))
    dz = np.where(censored, -np.exp(log_pdf - log_cdf), z) / len(y)
    return loss, -X.T @ dz / sigma, -dz.sum() / sigma, np.mean(~censored) - dz @ z


def draw_inputs(draw):
    censored = draw.generator.permutation([True] * 3 + [False] * 5)
    return {
        "w": draw.normal(3) / 2,
        "b": 0.4,
        "log_sigma": 0.25,
        "X": draw.normal((8, 3)),
        "y": np.where(censored, -0.5, draw.uniform(-0.3, 2.5, 8)),
        "limit": -0.5,
    }


loss = Function(compute_tobit_loss, ["loss", "dw", "db", "dlog_sigma"], ["w", "b", "log_sigma"])
parts = [
    Part("likelihood", "Censored likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("mean", "Coefficient gradients", 40, loss, draw_inputs, ["dw", "db"]),
    Part("scale", "Scale gradient", 30, loss, draw_inputs, ["dlog_sigma"]),
]
assignment = Assignment("tobit_regression", parts)
