"""Survival analysis with the Cox partial likelihood of a one-hidden-layer risk model."""

import numpy as np

from grader import Assignment, Function, Part


def compute_cox_loss(W, beta, X, times, events, l2):
    """Return loss, dW and dbeta. times are distinct; events is 1 if observed and 0 if censored.

    risk = tanh(X @ W) @ beta. The loss is the mean over the observed subjects i of
    log(sum of exp(risk[j]) over times[j] >= times[i]) - risk[i], plus l2 * sum(W**2).
    """
    H = np.tanh(X @ W)
    risk = H @ beta
    hazards = (times[None, :] >= times[:, None]) * np.exp(risk)
    totals = hazards.sum(1)
    weights = events / events.sum()
    loss = weights @ (np.log(totals) - risk) + l2 * np.sum(W**2)
    drisk = (weights / totals) @ hazards - weights
    dZ = np.outer(drisk, beta) * (1 - H**2)
    return loss, X.T @ dZ + 2 * l2 * W, H.T @ drisk


def draw_inputs(draw):
    return {
        "W": draw.normal((3, 4)) * 0.6,
        "beta": draw.normal(4),
        "X": draw.normal((8, 3)),
        "times": draw.uniform(1, 60, 8),
        "events": draw.generator.permutation([1.0] * 5 + [0.0] * 3),
        "l2": 0.05,
    }


loss = Function(compute_cox_loss, ["loss", "dW", "dbeta"], ["W", "beta"])
parts = [
    Part("likelihood", "Partial likelihood", 40, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 60, loss, draw_inputs, ["dW", "dbeta"]),
]
assignment = Assignment("cox_survival_network", parts)
