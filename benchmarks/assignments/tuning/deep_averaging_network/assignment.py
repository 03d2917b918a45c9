"""A deep averaging network for padded sentences, with label smoothing."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(E, W, b, U, tokens, lengths, y, smoothing):
    """Return the mean softmax cross-entropy, dE, dW, db and dU. Indices start at 0.

    A[i] is the mean of E[tokens[i, :lengths[i]]], and the logits are elu(A @ W + b) @ U,
    with alpha = 1. The targets are (1 - smoothing) * one_hot(y) + smoothing / class_count.
    """
    weights = (np.arange(tokens.shape[1]) < lengths[:, None]) / lengths[:, None]
    A = np.sum(E[tokens] * weights[:, :, None], axis=1)
    Z = A @ W + b
    H = np.where(Z > 0, Z, np.expm1(Z))
    S = H @ U
    log_P = S - np.logaddexp.reduce(S, axis=1, keepdims=True)
    T = (1 - smoothing) * np.eye(U.shape[1])[y] + smoothing / U.shape[1]
    dS = (np.exp(log_P) - T) / len(y)
    dZ = (dS @ U.T) * np.where(Z > 0, 1, H + 1)
    dE = np.zeros_like(E)
    np.add.at(dE, tokens, weights[:, :, None] * (dZ @ W.T)[:, None])
    return -np.sum(T * log_P) / len(y), dE, A.T @ dZ, dZ.sum(0), H.T @ dS


def draw_inputs(draw):
    shapes = {"E": (9, 4), "W": (4, 5), "b": 5, "U": (5, 3)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {
        "tokens": draw.integers(0, 9, (7, 6)),
        "lengths": draw.integers(2, 7, 7),
        "y": draw.labels(3, 7),
        "smoothing": 0.1,
    }


outputs = ["loss", "dE", "dW", "db", "dU"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["E", "W", "b", "U"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("output", "Gradients: output", 24, loss, draw_inputs, ["dU"]),
    Part("hidden", "Gradients: hidden", 24, loss, draw_inputs, ["dW", "db"]),
    Part("embedding", "Gradients: embedding", 24, loss, draw_inputs, ["dE"]),
]
assignment = Assignment("deep_averaging_network", parts)
