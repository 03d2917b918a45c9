"""Multiple-instance learning with leaky noisy-OR pooling over bags of different sizes."""

import numpy as np

from grader import Assignment, Function, Part


def compute_bag_loss(w, b, leak, X, bag, y):
    """Return loss, dw, db and dleak. bag[i] is the bag index of row i, and y has a label per bag.

    p = sigmoid(X @ w + b). A bag is positive with the probability 1 - (1 - leak) * prod(1 - p),
    over its instances. The loss is the mean binary cross-entropy of the bags.
    """
    z = X @ w + b
    log_negative = np.log1p(-leak) - np.eye(len(y))[bag].T @ np.logaddexp(0, z)
    negative = np.exp(log_negative)
    loss = -np.mean(y * np.log1p(-negative) + (1 - y) * log_negative)
    g = (y * negative / (1 - negative) - (1 - y)) / len(y)
    dz = -g[bag] / (1 + np.exp(-z))
    return loss, X.T @ dz, dz.sum(), -g.sum() / (1 - leak)


def draw_inputs(draw):
    parameters = {"w": draw.normal(3) * 0.7, "b": -1.2, "leak": 0.1}
    return parameters | {
        "X": draw.normal((10, 3)),
        "bag": draw.labels(4, 10),
        "y": draw.labels(2, 4),
    }


loss = Function(compute_bag_loss, ["loss", "dw", "db", "dleak"], ["w", "b", "leak"])
parts = [
    Part("loss", "Bag loss", 30, loss, draw_inputs, ["loss"]),
    Part("classifier", "Instance classifier gradients", 50, loss, draw_inputs, ["dw", "db"]),
    Part("leak", "Leak gradient", 20, loss, draw_inputs, ["dleak"]),
]
assignment = Assignment("noisy_or_multiple_instance", parts)
