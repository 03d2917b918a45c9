"""Logistic regression with the invariance penalty over several environments."""

import numpy as np

from grader import Assignment, Function, Part


def compute_invariant_loss(w, b, X, y, environments, strength):
    """Return the loss, dw and db. y is 0 or 1; environments holds consecutive indices from 0.

    R(s) is the mean cross-entropy of sigmoid(s * (X @ w + b)) within one environment.
    The loss is the sum over environments of R(1) + strength * R'(1)**2.
    """
    z = X @ w + b
    p = 1 / (1 + np.exp(-z))
    E = np.eye(environments.max() + 1)[environments]
    E = E / E.sum(0)
    risks = (np.logaddexp(0, z) - y * z) @ E
    slopes = ((p - y) * z) @ E
    dz = E.sum(1) * (p - y) + 2 * strength * (E @ slopes) * (p - y + z * p * (1 - p))
    return risks.sum() + strength * slopes @ slopes, X.T @ dz, dz.sum()


def draw_inputs(draw):
    return {
        "w": draw.normal(4) * 0.7,
        "b": -0.3,
        "X": draw.normal((9, 4)),
        "y": draw.labels(2, 9) * 1.0,
        "environments": draw.generator.permutation([0, 0, 1, 1, 1, 2, 2, 2, 2]),
        "strength": 0.0,
    }


def draw_penalty_inputs(draw):
    return draw_inputs(draw) | {"strength": 1.5}


loss = Function(compute_invariant_loss, ["loss", "dw", "db"], ["w", "b"])
parts = [
    Part("risk", "Risk and its gradients", 35, loss, draw_inputs),
    Part("penalty", "Penalized loss", 25, loss, draw_penalty_inputs, ["loss"]),
    Part(
        "gradients",
        "Penalized gradients",
        40,
        loss,
        draw_penalty_inputs,
        ["dw", "db"],
        builds_on="risk",
    ),
]
assignment = Assignment("invariant_risk_minimization", parts)
