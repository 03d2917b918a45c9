"""Maximum-likelihood factor analysis by gradient descent."""

import numpy as np

from grader import Assignment, Function, Part


def compute_factor_loss(loadings, mean, log_psi, X):
    """Return loss, dloadings, dmean and dlog_psi. loadings is (D, K) and X is (N, D).

    The loss is the mean over the rows x of -log N(x | mean, C), including its constant, where
    C = loadings @ loadings.T + diag(exp(log_psi)).
    """
    N, D = X.shape
    psi = np.exp(log_psi)
    C = loadings @ loadings.T + np.diag(psi)
    precision = np.linalg.inv(C)
    R = X - mean
    A = R @ precision
    loss = (D * np.log(2 * np.pi) + np.linalg.slogdet(C)[1] + np.sum(A * R) / N) / 2
    dC = (precision - A.T @ A / N) / 2
    return loss, 2 * dC @ loadings, -A.mean(0), np.diag(dC) * psi


def draw_inputs(draw):
    return {
        "loadings": draw.normal((4, 2)),
        "mean": draw.normal(4) / 2,
        "log_psi": draw.uniform(-1, 0.5, 4),
        "X": draw.normal((7, 4)),
    }


outputs = ["loss", "dloadings", "dmean", "dlog_psi"]
loss = Function(compute_factor_loss, outputs, ["loadings", "mean", "log_psi"])
parts = [
    Part("likelihood", "Likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("mean", "Mean gradient", 20, loss, draw_inputs, ["dmean"]),
    Part("covariance", "Covariance gradients", 50, loss, draw_inputs, ["dloadings", "dlog_psi"]),
]
assignment = Assignment("factor_analysis", parts)
