"""A two-layer graph convolutional network for semi-supervised node classification."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W1, b1, W2, b2, A, X, y, mask, weight_decay):
    """Return the loss, dW1, db1, dW2 and db2. A is a directed adjacency matrix.

    S is A + I with each row divided by its sum. The logits are S @ H @ W2 + b2, where
    H = relu(S @ X @ W1 + b1). The loss is the mean cross-entropy of the nodes whose mask is 1,
    plus weight_decay / 2 * sum(W1**2). Labels in y start at 0.
    """
    S = A + np.eye(len(A))
    S = S / S.sum(axis=1, keepdims=True)
    SX = S @ X
    Z1 = SX @ W1 + b1
    SH = S @ np.maximum(Z1, 0)
    Z2 = SH @ W2 + b2
    log_P = Z2 - np.logaddexp.reduce(Z2, axis=1, keepdims=True)
    Y = np.eye(len(b2))[y]
    weights = mask[:, None] / mask.sum()
    loss = -np.sum(weights * Y * log_P) + weight_decay / 2 * np.sum(W1**2)
    dZ2 = weights * (np.exp(log_P) - Y)
    dZ1 = S.T @ dZ2 @ W2.T * (Z1 > 0)
    return loss, SX.T @ dZ1 + weight_decay * W1, dZ1.sum(0), SH.T @ dZ2, dZ2.sum(0)


def draw_inputs(draw):
    shapes = {"W1": (4, 5), "b1": 5, "W2": (5, 3), "b2": 3, "X": (8, 4)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    A = (draw.uniform(0, 1, (8, 8)) < 0.3) * (1 - np.eye(8))
    mask = draw.generator.permutation([1.0] * 5 + [0.0] * 3)
    return arrays | {"A": A, "y": draw.labels(3, 8), "mask": mask, "weight_decay": 0.0}


def draw_regularized_inputs(draw):
    return draw_inputs(draw) | {"weight_decay": 0.3}


outputs = ["loss", "dW1", "db1", "dW2", "db2"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W1", "b1", "W2", "b2"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("output", "Output layer gradients", 25, loss, draw_inputs, ["dW2", "db2"]),
    Part("hidden", "Hidden layer gradients", 35, loss, draw_inputs, ["dW1", "db1"]),
    Part("decay", "Weight decay", 15, loss, draw_regularized_inputs, builds_on="hidden"),
]
assignment = Assignment("graph_convolution", parts)
