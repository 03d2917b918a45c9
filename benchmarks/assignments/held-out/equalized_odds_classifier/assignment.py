"""Logistic regression with a differentiable penalty on violations of equalized odds."""

import numpy as np

from grader import Assignment, Function, Part


def compute_fair_loss(w, b, X, y, group, strength):
    """Return loss, dw and db. y and group hold 0 and 1, in all four combinations.

    p = sigmoid(X @ w + b). For each label, the gap is the mean of p over its examples in group 1
    minus that in group 0. The loss is the mean cross-entropy plus strength * sum(gap**2).
    """
    z = X @ w + b
    p = 1 / (1 + np.exp(-z))
    cells = np.eye(4)[2 * y + group]
    averages = cells / cells.sum(0)
    contrast = averages[:, 1::2] - averages[:, ::2]
    gap = p @ contrast
    loss = np.mean(np.logaddexp(0, z) - y * z) + strength * gap @ gap
    dz = (p - y) / len(y) + 2 * strength * (contrast @ gap) * p * (1 - p)
    return loss, X.T @ dz, dz.sum()


def draw_inputs(draw):
    cells = draw.labels(4, 11)
    arrays = {"w": draw.normal(3), "b": 0.3, "X": draw.normal((11, 3))}
    return arrays | {"y": cells // 2, "group": cells % 2, "strength": 0.0}


def draw_penalized_inputs(draw):
    return draw_inputs(draw) | {"strength": 3.0}


loss = Function(compute_fair_loss, ["loss", "dw", "db"], ["w", "b"])
parts = [
    Part("baseline", "Logistic regression", 30, loss, draw_inputs),
    Part("penalty", "Penalized loss", 25, loss, draw_penalized_inputs, ["loss"]),
    Part(
        "gradient",
        "Penalized gradients",
        45,
        loss,
        draw_penalized_inputs,
        ["dw", "db"],
        builds_on="baseline",
    ),
]
assignment = Assignment("equalized_odds_classifier", parts)
