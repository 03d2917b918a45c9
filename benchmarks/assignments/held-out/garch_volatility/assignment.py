"""A GARCH(1, 1) volatility model with a linear conditional mean."""

import numpy as np

from grader import Assignment, Function, Part


def compute_garch_loss(w, omega, alpha, beta, X, y, h0):
    """Return loss, dw, domega, dalpha and dbeta.

    e = y - X @ w, h[0] = h0 and h[t] = omega + alpha * e[t - 1]**2 + beta * h[t - 1].
    The loss is the mean of (log(h) + e**2 / h) / 2.
    """
    T = len(y)
    e = y - X @ w
    h = np.full(T, h0)
    for t in range(1, T):
        h[t] = omega + alpha * e[t - 1] ** 2 + beta * h[t - 1]
    loss = np.mean(np.log(h) + e**2 / h) / 2
    dh = (1 / h - e**2 / h**2) / (2 * T)
    for t in range(T - 2, -1, -1):
        dh[t] += beta * dh[t + 1]
    de = e / (h * T)
    de[:-1] += 2 * alpha * e[:-1] * dh[1:]
    return loss, -X.T @ de, dh[1:].sum(), dh[1:] @ e[:-1] ** 2, dh[1:] @ h[:-1]


def draw_inputs(draw):
    parameters = {"w": draw.normal(3) * 0.4, "omega": 0.2, "alpha": 0.15, "beta": 0.7}
    return parameters | {"X": draw.normal((8, 3)), "y": draw.normal(8), "h0": 0.8}


loss = Function(
    compute_garch_loss, ["loss", "dw", "domega", "dalpha", "dbeta"], ["w", "omega", "alpha", "beta"]
)
parts = [
    Part("loss", "Quasi-likelihood", 25, loss, draw_inputs, ["loss"]),
    Part("variance", "Variance gradients", 45, loss, draw_inputs, ["domega", "dalpha", "dbeta"]),
    Part("mean", "Mean gradient", 30, loss, draw_inputs, ["dw"]),
]
assignment = Assignment("garch_volatility", parts)
