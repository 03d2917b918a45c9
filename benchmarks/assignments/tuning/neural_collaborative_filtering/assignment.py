"""A click predictor that joins an embedding product and a hidden layer."""

import numpy as np

from grader import Assignment, Function, Part


def compute_click_loss(P, Q, W, v, users, items, clicks):
    """Return loss, dP, dQ, dW and dv. users and items hold row indices of P and Q, with repeats.

    For embeddings p and q, h = relu(concatenate(p, q) @ W) and the logit is
    concatenate(p * q, h) @ v. The loss is the mean binary cross-entropy with clicks.
    """
    p, q, d = P[users], Q[items], P.shape[1]
    X = np.hstack([p, q])
    H = np.maximum(X @ W, 0)
    F = np.hstack([p * q, H])
    z = F @ v
    dz = (1 / (1 + np.exp(-z)) - clicks) / len(z)
    dF = np.outer(dz, v)
    dA = dF[:, d:] * (H > 0)
    dX = dA @ W.T
    dP, dQ = np.zeros_like(P), np.zeros_like(Q)
    np.add.at(dP, users, dF[:, :d] * q + dX[:, :d])
    np.add.at(dQ, items, dF[:, :d] * p + dX[:, d:])
    return np.mean(np.logaddexp(0, z) - clicks * z), dP, dQ, X.T @ dA, F.T @ dz


def draw_inputs(draw):
    shapes = {"P": (4, 3), "Q": (5, 3), "W": (6, 4), "v": 7}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    users, items = draw.integers(0, 4, 8), draw.integers(0, 5, 8)
    return arrays | {"users": users, "items": items, "clicks": draw.labels(2, 8)}


loss = Function(
    compute_click_loss, ["loss", "dP", "dQ", "dW", "dv"], gradient_of=["P", "Q", "W", "v"]
)
parts = [
    Part("loss", "Click loss", 25, loss, draw_inputs, ["loss"]),
    Part("dense", "Dense layer gradients", 35, loss, draw_inputs, ["dW", "dv"]),
    Part("embeddings", "Embedding gradients", 40, loss, draw_inputs, ["dP", "dQ"]),
]
assignment = Assignment("neural_collaborative_filtering", parts)
