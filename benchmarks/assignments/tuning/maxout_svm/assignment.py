"""A maxout layer with inverted dropout and a multiclass squared hinge loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, V, X, y, mask, keep):
    """Return loss, dW, db and dV. W is (K, D, H), b is (K, H), and labels in y start at 0.

    S = (max over k of (X @ W[k] + b[k]) * mask / keep) @ V. The loss is the mean over i of
    the sum over j != y[i] of max(0, S[i, j] - S[i, y[i]] + 1)**2.
    """
    Z = X @ W + b[:, None]
    H = Z.max(0) * mask / keep
    S = H @ V
    Y = np.eye(V.shape[1])[y]
    M = np.maximum(0, S - np.sum(S * Y, axis=1, keepdims=True) + 1) * (1 - Y)
    dS = 2 * (M - Y * M.sum(1, keepdims=True)) / len(X)
    dZ = (Z.max(0) == Z) * (dS @ V.T * mask / keep)
    return np.sum(M**2) / len(X), X.T @ dZ, dZ.sum(1), H.T @ dS


def draw_inputs(draw):
    shapes = {"W": (2, 4, 5), "b": (2, 5), "V": (5, 3), "X": (7, 4)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {
        "y": draw.labels(3, 7),
        "mask": (draw.uniform(0, 1, (7, 5)) < 0.8) * 1.0,
        "keep": 0.8,
    }


outputs = ["loss", "dW", "db", "dV"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W", "b", "V"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("output", "Gradients: output", 36, loss, draw_inputs, ["dV"]),
    Part("maxout", "Gradients: maxout", 36, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("maxout_svm", parts)
