"""A two-layer ReLU classifier with a softmax loss."""

import numpy as np

from grader import Assignment, Function, Part


def network_loss(W1, b1, W2, b2, X, y, reg):
    hidden = np.maximum(X @ W1 + b1, 0)
    scores = hidden @ W2 + b2
    log_p = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    Y = np.eye(len(b2))[y]
    loss = -np.sum(Y * log_p) / len(X) + reg / 2 * (np.sum(W1**2) + np.sum(W2**2))
    d_scores = (np.exp(log_p) - Y) / len(X)
    d_hidden = (d_scores @ W2.T) * (hidden > 0)
    dW1, dW2 = X.T @ d_hidden + reg * W1, hidden.T @ d_scores + reg * W2
    return loss, dW1, d_hidden.sum(0), dW2, d_scores.sum(0)


def draw_inputs(draw):
    shapes = {"W1": (4, 6), "b1": 6, "W2": (6, 3), "b2": 3, "X": (7, 4)}
    arrays = {name: draw.normal(shape) / 2 for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(3, 7), "reg": 0.3}


gradients = ["dW1", "db1", "dW2", "db2"]
loss = Function(network_loss, ["loss", *gradients], gradient_of=["W1", "b1", "W2", "b2"])
parts = [
    Part("loss", "Loss", 40, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 60, loss, draw_inputs, gradients),
]
assignment = Assignment("mlp", parts)
