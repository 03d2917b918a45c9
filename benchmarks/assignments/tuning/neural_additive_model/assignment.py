"""A neural additive model for binary classification, with one subnetwork per feature."""

import numpy as np

from grader import Assignment, Function, Part


def compute_additive_loss(W, C, V, X, y, penalty):
    """Return loss, dW, dC and dV. W, C and V are (features, units), and y is 0 or 1.

    Feature j contributes F[n, j] = sum(V[j] * clip(exp(W[j]) * (X[n, j] - C[j]), 0, 1)), and the
    logit is sum(F[n]). The loss is the mean binary cross-entropy plus penalty * mean(F**2).
    """
    scale = np.exp(W)
    A = scale * (X[:, :, None] - C)
    H = np.clip(A, 0, 1)
    F = np.sum(H * V, axis=2)
    logits = F.sum(axis=1)
    loss = np.mean(np.logaddexp(0, logits) - y * logits) + penalty * np.mean(F**2)
    dlogits = (1 / (1 + np.exp(-logits)) - y) / len(X)
    dF = dlogits[:, None] + 2 * penalty * F / F.size
    dA = dF[:, :, None] * V * ((A > 0) & (A < 1))
    return loss, np.sum(dA * A, axis=0), -scale * dA.sum(axis=0), np.einsum("nj,nju->ju", dF, H)


def draw_inputs(draw):
    return {
        "W": draw.normal((3, 4)) / 2,
        "C": draw.uniform(-1, 0.4, (3, 4)),
        "V": draw.normal((3, 4)),
        "X": draw.uniform(-1, 1, (6, 3)),
        "y": draw.labels(2, 6),
        "penalty": 0.0,
    }


def draw_penalized_inputs(draw):
    return draw_inputs(draw) | {"penalty": 0.4}


loss = Function(compute_additive_loss, ["loss", "dW", "dC", "dV"], gradient_of=["W", "C", "V"])
parts = [
    Part("loss", "Cross-entropy", 25, loss, draw_inputs, ["loss"]),
    Part("output", "Output weights", 20, loss, draw_inputs, ["dV"]),
    Part("units", "Exp-centered units", 35, loss, draw_inputs, ["dW", "dC"]),
    Part("penalty", "Output penalty", 20, loss, draw_penalized_inputs, builds_on="units"),
]
assignment = Assignment("neural_additive_model", parts)
