"""Two dense layers with a skip connection and a squared-error loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W1, b1, W2, b2, X, Y):
    """Return loss, dW1, db1, dW2, db2 and dX for the output X + tanh(X @ W1 + b1) @ W2 + b2.

    loss is half the summed squared error, divided by the row count of X.
    """
    H = np.tanh(X @ W1 + b1)
    E = X + H @ W2 + b2 - Y
    loss = np.sum(E**2) / (2 * len(X))
    dE = E / len(X)
    dZ = (dE @ W2.T) * (1 - H**2)
    return loss, X.T @ dZ, dZ.sum(0), H.T @ dE, dE.sum(0), dE + dZ @ W1.T


def draw_inputs(draw):
    shapes = {"W1": (4, 5), "b1": 5, "W2": (5, 4), "b2": 4, "X": (6, 4), "Y": (6, 4)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}


gradients = ["dW1", "db1", "dW2", "db2"]
loss = Function(
    compute_loss, outputs=["loss", *gradients, "dX"], gradient_of=["W1", "b1", "W2", "b2", "X"]
)
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("parameters", "Parameter gradients", 50, loss, draw_inputs, gradients),
    Part("input", "Input gradient", 25, loss, draw_inputs, ["dX"]),
]
assignment = Assignment("residual_block", parts)
