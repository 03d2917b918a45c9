"""Structure learning for an Ising model by penalized pseudolikelihood."""

import numpy as np

from grader import Assignment, Function, Part


def compute_pseudolikelihood(A, h, S, penalty):
    """Return loss, dA and dh. S is (N, D), with entries -1 and 1.

    J is (A + A.T) / 2 with a zero diagonal. Spin i of a row s has the conditional probability
    sigmoid(2 * s[i] * (J[i] @ s + h[i])). The loss is the sum of all negative log probabilities
    divided by N, plus penalty * sum(abs(J)).
    """
    mask = 1 - np.eye(len(h))
    J = (A + A.T) / 2 * mask
    margin = 2 * S * (S @ J + h)
    loss = np.logaddexp(0, -margin).sum() / len(S) + penalty * np.abs(J).sum()
    dF = -2 * S / (1 + np.exp(margin)) / len(S)
    dJ = (S.T @ dF + penalty * np.sign(J)) * mask
    return loss, (dJ + dJ.T) / 2, dF.sum(0)


def draw_inputs(draw):
    spins = np.sign(draw.signed(0.5, 1, (7, 4)))
    return {"A": draw.normal((4, 4)) * 0.6, "h": draw.normal(4) * 0.5, "S": spins, "penalty": 0.0}


def draw_penalized_inputs(draw):
    return draw_inputs(draw) | {"penalty": 0.15}


loss = Function(compute_pseudolikelihood, ["loss", "dA", "dh"], ["A", "h"])
parts = [
    Part("loss", "Pseudolikelihood", 30, loss, draw_inputs, ["loss"]),
    Part("gradient", "Gradients", 50, loss, draw_inputs, ["dA", "dh"]),
    Part("penalty", "L1 penalty", 20, loss, draw_penalized_inputs, builds_on="gradient"),
]
assignment = Assignment("ising_pseudolikelihood", parts)
