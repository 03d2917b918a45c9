"""Neighbourhood components analysis with a two-layer encoder."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, A, X, y):
    """Return loss, dW, db and dA.

    Z = tanh(X @ W + b) @ A. P[i] is the softmax over j != i of -|Z[i] - Z[j]|**2, and
    P[i, i] = 0. The loss is the mean over i of -log(sum of P[i, j] where y[j] == y[i]).
    """
    H = np.tanh(X @ W + b)
    Z = H @ A
    difference = Z[:, None] - Z[None]
    K = np.exp(-np.sum(difference**2, axis=2)) * (1 - np.eye(len(X)))
    P = K / K.sum(1, keepdims=True)
    same = y[:, None] == y[None]
    p = np.sum(P * same, axis=1, keepdims=True)
    dD = (P * same / p - P) / len(X)
    dZ = 2 * np.sum((dD + dD.T)[:, :, None] * difference, axis=1)
    dU = (dZ @ A.T) * (1 - H**2)
    return -np.mean(np.log(p)), X.T @ dU, dU.sum(0), H.T @ dZ


def draw_inputs(draw):
    shapes = {"W": (4, 5), "b": 5, "A": (5, 2), "X": (9, 4)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {"y": draw.generator.permutation(np.arange(9) % 3)}


outputs = ["loss", "dW", "db", "dA"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W", "b", "A"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("projection", "Gradients: projection", 36, loss, draw_inputs, ["dA"]),
    Part("encoder", "Gradients: encoder", 36, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("neighbourhood_components", parts)
