"""Layer normalization followed by a softmax classifier."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(gamma, beta, W, b, X, y, eps):
    """Return the mean cross-entropy, dgamma, dbeta, dW, db and dX. eps is added to the variance."""
    std = np.sqrt(X.var(axis=1, keepdims=True) + eps)
    X_hat = (X - X.mean(axis=1, keepdims=True)) / std
    H = gamma * X_hat + beta
    Z = H @ W + b
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    Y = np.eye(len(b))[y]
    loss = -np.sum(Y * log_P) / len(X)
    dZ = (np.exp(log_P) - Y) / len(X)
    dH = dZ @ W.T
    dX_hat = dH * gamma
    projection = X_hat * np.mean(dX_hat * X_hat, axis=1, keepdims=True)
    dX = (dX_hat - dX_hat.mean(axis=1, keepdims=True) - projection) / std
    return loss, np.sum(dH * X_hat, axis=0), dH.sum(0), H.T @ dZ, dZ.sum(0), dX


def draw_inputs(draw):
    shapes = {"gamma": 5, "beta": 5, "W": (5, 3), "b": 3, "X": (7, 5)}
    arrays = {name: draw.normal(shape) for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(3, 7), "eps": 0.01}


outputs = ["loss", "dgamma", "dbeta", "dW", "db", "dX"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["gamma", "beta", "W", "b", "X"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("classifier", "Classifier gradients", 25, loss, draw_inputs, ["dW", "db"]),
    Part("affine", "Scale and shift gradients", 20, loss, draw_inputs, ["dgamma", "dbeta"]),
    Part("input", "Input gradient", 30, loss, draw_inputs, ["dX"]),
]
assignment = Assignment("layernorm_classifier", parts)
