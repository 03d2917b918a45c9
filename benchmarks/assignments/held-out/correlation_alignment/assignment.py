"""Domain adaptation by aligning the covariances of source and target features."""

import numpy as np

from grader import Assignment, Function, Part


def compute_covariance(H):
    """Return the unbiased covariance matrix of the rows of H."""
    centered = H - H.mean(0)
    return centered.T @ centered / (len(H) - 1)


def compute_coral_loss(W, v, Xs, ys, Xt, strength):
    """Return loss, dW and dv. The features are Hs = tanh(Xs @ W) and Ht = tanh(Xt @ W).

    The loss is the mean of (Hs @ v - ys)**2, plus strength / 4 times the squared Frobenius distance
    between the covariances of Hs and Ht.
    """
    Hs, Ht = np.tanh(Xs @ W), np.tanh(Xt @ W)
    error = Hs @ v - ys
    D = compute_covariance(Hs) - compute_covariance(Ht)
    loss = np.mean(error**2) + strength / 4 * np.sum(D**2)
    dHs = 2 * np.outer(error, v) / len(Hs) + strength * (Hs - Hs.mean(0)) @ D / (len(Hs) - 1)
    dHt = -strength * (Ht - Ht.mean(0)) @ D / (len(Ht) - 1)
    dW = Xs.T @ (dHs * (1 - Hs**2)) + Xt.T @ (dHt * (1 - Ht**2))
    return loss, dW, 2 * Hs.T @ error / len(Hs)


def draw_features(draw):
    return {"H": draw.normal((6, 4))}


def draw_inputs(draw):
    shapes = {"W": (3, 4), "v": 4, "Xs": (7, 3), "ys": 7, "Xt": (5, 3)}
    return {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()} | {"strength": 3.0}


covariance = Function(compute_covariance)
loss = Function(compute_coral_loss, ["loss", "dW", "dv"], ["W", "v"])
parts = [
    Part("covariance", "Covariance", 15, covariance, draw_features),
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("gradient", "Gradients", 60, loss, draw_inputs, ["dW", "dv"]),
]
assignment = Assignment("correlation_alignment", parts)
