"""A network that predicts non-crossing quantiles, trained with the pinball loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_pinball_loss(W1, W2, b2, X, y, levels):
    """Return loss, dW1, dW2 and db2. Z = tanh(X @ W1) @ W2 + b2 has one column per level.

    Quantile 0 is Z[:, 0], and quantile k is quantile k - 1 plus softplus(Z[:, k]). With
    u = y - quantile, the loss is the mean over examples and levels of u * (level - (u < 0)).
    """
    H = np.tanh(X @ W1)
    Z = H @ W2 + b2
    increments = np.hstack([Z[:, :1], np.logaddexp(0, Z[:, 1:])])
    residual = y[:, None] - np.cumsum(increments, axis=1)
    slope = levels - (residual < 0)
    dZ = -np.cumsum(slope[:, ::-1], axis=1)[:, ::-1] / slope.size
    dZ[:, 1:] /= 1 + np.exp(-Z[:, 1:])
    dW1 = X.T @ (dZ @ W2.T * (1 - H**2))
    return np.mean(residual * slope), dW1, H.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    shapes = {"W1": (2, 5), "W2": (5, 3), "b2": 3, "X": (7, 2)}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return arrays | {"y": draw.normal(7) * 1.5 + 0.7, "levels": np.array([0.15, 0.45, 0.8])}


outputs = ["loss", "dW1", "dW2", "db2"]
loss = Function(compute_pinball_loss, outputs, gradient_of=["W1", "W2", "b2"])
parts = [
    Part("loss", "Pinball loss", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output layer", 40, loss, draw_inputs, ["dW2", "db2"]),
    Part("hidden", "Hidden layer", 30, loss, draw_inputs, ["dW1"], builds_on="output"),
]
assignment = Assignment("quantile_regression", parts)
