"""Deep embedded clustering with Student's t soft assignments."""

import numpy as np

from grader import Assignment, Function, Part


def compute_clustering_loss(W, centroids, X, P, nu):
    """Return loss, dW and dcentroids. The embeddings are Z = tanh(X @ W).

    Q[i, j] is proportional to (1 + |Z[i] - centroids[j]|**2 / nu)**(-(nu + 1) / 2). The rows of Q
    and of the constant targets P sum to 1. The loss is the mean over rows of KL(P[i] || Q[i]).
    """
    Z = np.tanh(X @ W)
    offsets = Z[:, None] - centroids
    base = 1 + np.sum(offsets**2, axis=2) / nu
    kernel = base ** (-(nu + 1) / 2)
    Q = kernel / kernel.sum(axis=1, keepdims=True)
    loss = np.sum(P * np.log(P / Q)) / len(X)
    doffsets = (nu + 1) / nu * ((P - Q) / base)[:, :, None] * offsets / len(X)
    return loss, X.T @ (doffsets.sum(axis=1) * (1 - Z**2)), -doffsets.sum(axis=0)


def draw_inputs(draw):
    P = draw.uniform(0.2, 1, (6, 3)) ** 2
    return {
        "W": draw.normal((4, 2)) / 2,
        "centroids": draw.normal((3, 2)),
        "X": draw.normal((6, 4)),
        "P": P / P.sum(axis=1, keepdims=True),
        "nu": 1.0,
    }


def draw_general_inputs(draw):
    return draw_inputs(draw) | {"nu": 3.5}


outputs = ["loss", "dW", "dcentroids"]
loss = Function(compute_clustering_loss, outputs, gradient_of=["W", "centroids"])
parts = [
    Part("loss", "KL divergence", 25, loss, draw_inputs, ["loss"]),
    Part("centroids", "Centroid gradient", 25, loss, draw_inputs, ["dcentroids"]),
    Part("encoder", "Encoder gradient", 30, loss, draw_inputs, ["dW"]),
    Part("nu", "Degrees of freedom", 20, loss, draw_general_inputs, builds_on="encoder"),
]
assignment = Assignment("deep_embedded_clustering", parts)
