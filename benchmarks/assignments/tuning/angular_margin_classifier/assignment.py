"""A face-recognition head with an additive angular margin (ArcFace)."""

import numpy as np

from grader import Assignment, Function, Part


def compute_margin_loss(X, W, y, scale, margin):
    """Return loss, dX and dW. X is (N, D), W is (C, D), and y has labels from 0.

    theta[i, c] is the angle between X[i] and W[c]. The logit is scale * cos(theta + margin)
    for class y[i], and scale * cos(theta) otherwise. loss is the mean softmax cross-entropy.
    """
    x_norm = np.linalg.norm(X, axis=1, keepdims=True)
    w_norm = np.linalg.norm(W, axis=1, keepdims=True)
    U, V = X / x_norm, W / w_norm
    Y = np.eye(len(W))[y]
    theta = np.arccos(U @ V.T)
    logits = scale * np.cos(theta + margin * Y)
    log_P = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    loss = -np.sum(Y * log_P) / len(X)
    dcos = scale * (np.exp(log_P) - Y) / len(X) * np.sin(theta + margin * Y) / np.sin(theta)
    dU, dV = dcos @ V, dcos.T @ U
    dX = (dU - U * np.sum(dU * U, axis=1, keepdims=True)) / x_norm
    dW = (dV - V * np.sum(dV * V, axis=1, keepdims=True)) / w_norm
    return loss, dX, dW


def draw_inputs(draw):
    X, W = draw.normal((6, 5)), draw.normal((4, 5))
    return {"X": X, "W": W, "y": draw.labels(4, 6), "scale": 3.0, "margin": 0.0}


def draw_margin_inputs(draw):
    return draw_inputs(draw) | {"margin": 0.35}


loss = Function(compute_margin_loss, ["loss", "dX", "dW"], gradient_of=["X", "W"])
parts = [
    Part("loss", "Loss without a margin", 25, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients without a margin", 45, loss, draw_inputs, ["dX", "dW"]),
    Part("margin", "Angular margin", 30, loss, draw_margin_inputs, builds_on="gradients"),
]
assignment = Assignment("angular_margin_classifier", parts)
