"""A bounding-box regression head with the intersection-over-union loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_box_loss(W, b, X, margins, weights):
    """Return loss, dW and db. A box is four distances from its anchor: left, top, right, bottom.

    The predicted distances are exp(X @ W + b), and margins holds the positive target distances.
    loss = sum(weights * -log(IoU)) / sum(weights), with one IoU for each row.
    """
    predicted = np.exp(X @ W + b)
    overlap = np.minimum(predicted, margins)
    size = predicted[:, :2] + predicted[:, 2:]
    overlap_size = overlap[:, :2] + overlap[:, 2:]
    intersection = overlap_size.prod(axis=1)
    union = size.prod(axis=1) + (margins[:, :2] + margins[:, 2:]).prod(axis=1) - intersection
    normalized = weights / weights.sum()
    darea = normalized / union
    dintersection = -normalized / intersection - darea
    doverlap = np.tile(dintersection[:, None] * overlap_size[:, ::-1], 2)
    dpredicted = np.tile(darea[:, None] * size[:, ::-1], 2) + doverlap * (predicted < margins)
    dZ = dpredicted * predicted
    return normalized @ np.log(union / intersection), X.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    return {
        "W": draw.normal((3, 4)) / 3,
        "b": draw.normal(4) / 3,
        "X": draw.normal((5, 3)),
        "margins": draw.uniform(0.4, 2, (5, 4)),
        "weights": np.ones(5),
    }


def draw_weighted_inputs(draw):
    return draw_inputs(draw) | {"weights": draw.uniform(0.1, 1, 5)}


loss = Function(compute_box_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "IoU loss", 30, loss, draw_inputs, ["loss"]),
    Part("gradient", "Gradients", 50, loss, draw_inputs, ["dW", "db"]),
    Part("weights", "Example weights", 20, loss, draw_weighted_inputs, builds_on="gradient"),
]
assignment = Assignment("bounding_box_regression", parts)
