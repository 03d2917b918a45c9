"""The local loss of one layer in the forward-forward algorithm."""

import numpy as np

from grader import Assignment, Function, Part


def compute_goodness_loss(W, b, positive, negative, threshold):
    """Return loss, dW and db. positive and negative may have different row counts.

    Each row x is divided by its Euclidean norm, and its goodness is g = sum(relu(x @ W + b)**2).
    The loss is the mean of softplus(threshold - g) over positive plus the mean of
    softplus(g - threshold) over negative.
    """
    X = np.vstack([positive, negative])
    X = X / np.linalg.norm(X, axis=1, keepdims=True)
    counts = [len(positive), len(negative)]
    signs = np.repeat([-1, 1], counts)
    weights = 1 / np.repeat(counts, counts)
    H = np.maximum(X @ W + b, 0)
    logits = signs * (np.sum(H**2, axis=1) - threshold)
    dgoodness = weights * signs / (1 + np.exp(-logits))
    dZ = 2 * H * dgoodness[:, None]
    return weights @ np.logaddexp(0, logits), X.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    shapes = {"W": (3, 5), "positive": (4, 3), "negative": (6, 3)}
    arrays = {name: draw.normal(shape) for name, shape in shapes.items()}
    return arrays | {"b": draw.normal(5) / 3, "threshold": 1.7}


loss = Function(compute_goodness_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Goodness loss", 40, loss, draw_inputs, ["loss"]),
    Part("gradient", "Local gradients", 60, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("forward_forward_layer", parts)
