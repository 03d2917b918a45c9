"""A shared encoder with unit-norm embeddings, trained with the soft-margin triplet loss."""

import numpy as np

from grader import Assignment, Function, Part


def backpropagate_normalization(dE, U):
    """Return dU, where each row of E is that row of U divided by its Euclidean norm."""
    norms = np.linalg.norm(U, axis=1, keepdims=True)
    E = U / norms
    return (dE - E * np.sum(dE * E, axis=1, keepdims=True)) / norms


def compute_loss(W1, b1, W2, anchors, positives, negatives, margin):
    """Return the mean of softplus(|a - p|^2 - |a - n|^2 + margin), dW1, db1 and dW2.

    a, p and n embed matching rows of anchors, positives and negatives. The embedding of x is
    tanh(x @ W1 + b1) @ W2, divided by its Euclidean norm.
    """
    X = np.vstack([anchors, positives, negatives])
    H = np.tanh(X @ W1 + b1)
    U = H @ W2
    a, p, n = np.split(U / np.linalg.norm(U, axis=1, keepdims=True), 3)
    z = np.sum((a - p) ** 2 - (a - n) ** 2, axis=1, keepdims=True) + margin
    loss = np.mean(np.logaddexp(0, z))
    dz = 1 / (1 + np.exp(-z)) / len(z)
    dE = np.vstack([2 * dz * (n - p), 2 * dz * (p - a), 2 * dz * (a - n)])
    dU = backpropagate_normalization(dE, U)
    dZ = dU @ W2.T * (1 - H**2)
    return loss, X.T @ dZ, dZ.sum(0), H.T @ dU


def draw_normalization_inputs(draw):
    return {"dE": draw.normal((6, 3)), "U": draw.signed(0.3, 2, (6, 3))}


def draw_inputs(draw):
    shapes = {"W1": (4, 5), "b1": 5, "W2": (5, 3)}
    parameters = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    triplets = {name: draw.normal((6, 4)) for name in ("anchors", "positives", "negatives")}
    return parameters | triplets | {"margin": 0.4}


normalization = Function(backpropagate_normalization, outputs=["dU"])
loss = Function(compute_loss, outputs=["loss", "dW1", "db1", "dW2"], gradient_of=["W1", "b1", "W2"])
parts = [
    Part("normalization", "Normalization gradient", 20, normalization, draw_normalization_inputs),
    Part("loss", "Triplet loss", 20, loss, draw_inputs, ["loss"]),
    Part("projection", "Projection gradient", 30, loss, draw_inputs, ["dW2"]),
    Part("hidden", "Hidden layer gradients", 30, loss, draw_inputs, ["dW1", "db1"]),
]
assignment = Assignment("triplet_embedding", parts)
