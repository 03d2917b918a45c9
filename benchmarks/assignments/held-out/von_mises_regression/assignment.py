"""Regression of an angle with a von Mises likelihood and a predicted concentration."""

import numpy as np
from scipy.special import i0, i1

from grader import Assignment, Function, Part


def compute_angle_loss(W, v, X, theta):
    """Return loss, dW and dv. W is (D, 2), and theta holds angles in radians.

    With U = X @ W, mu = arctan2(U[:, 1], U[:, 0]) and kappa = softplus(X @ v). The loss is the mean
    of log(2 * pi * I0(kappa)) - kappa * cos(theta - mu). The Bessel function I0 has the derivative
    I1, and scipy.special provides both as i0 and i1.
    """
    U, a = X @ W, X @ v
    error = theta - np.arctan2(U[:, 1], U[:, 0])
    kappa = np.logaddexp(0, a)
    loss = np.mean(np.log(2 * np.pi * i0(kappa)) - kappa * np.cos(error))
    dmu = -kappa * np.sin(error) / len(X)
    dU = np.stack([-U[:, 1], U[:, 0]], axis=1) * (dmu / np.sum(U**2, axis=1))[:, None]
    da = (i1(kappa) / i0(kappa) - np.cos(error)) / (1 + np.exp(-a)) / len(X)
    return loss, X.T @ dU, X.T @ da


def draw_inputs(draw):
    arrays = {"W": draw.normal((4, 2)), "v": draw.normal(4) * 0.7, "X": draw.normal((7, 4))}
    return arrays | {"theta": draw.uniform(-np.pi, np.pi, 7)}


loss = Function(compute_angle_loss, ["loss", "dW", "dv"], ["W", "v"])
parts = [
    Part("loss", "Negative log-likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("direction", "Direction gradient", 40, loss, draw_inputs, ["dW"]),
    Part("concentration", "Concentration gradient", 30, loss, draw_inputs, ["dv"]),
]
assignment = Assignment("von_mises_regression", parts)
