"""A neural autoregressive distribution estimator (NADE) for binary vectors."""

import numpy as np

from grader import Assignment, Function, Part


def compute_nade_loss(W, c, V, b, X):
    """Return loss, dW, dc, dV and db. W and V are (D, H); X is (N, D) and binary.

    For a row x, h[d] = sigmoid(c + x[:d] @ W[:d]), and
    p(x[d] = 1 | x[:d]) = sigmoid(V[d] @ h[d] + b[d]). loss is the mean over rows of -log p(x).
    """
    terms = X[:, :, None] * W
    H = 1 / (1 + np.exp(-(c + np.cumsum(terms, axis=1) - terms)))
    Z = np.sum(H * V, axis=2) + b
    loss = np.sum(np.logaddexp(0, Z) - X * Z) / len(X)
    dZ = (1 / (1 + np.exp(-Z)) - X) / len(X)
    dA = dZ[:, :, None] * V * H * (1 - H)
    dterms = np.cumsum(dA[:, ::-1], axis=1)[:, ::-1] - dA
    dW = np.einsum("nd,ndh->dh", X, dterms)
    return loss, dW, dA.sum(axis=(0, 1)), np.einsum("nd,ndh->dh", dZ, H), dZ.sum(axis=0)


def draw_inputs(draw):
    shapes = {"W": (5, 3), "c": 3, "V": (5, 3), "b": 5}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"X": draw.integers(0, 2, (6, 5)).astype(float)}


outputs = ["loss", "dW", "dc", "dV", "db"]
loss = Function(compute_nade_loss, outputs, gradient_of=["W", "c", "V", "b"])
parts = [
    Part("loss", "Negative log-likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output parameters", 30, loss, draw_inputs, ["dV", "db"]),
    Part("shared", "Shared hidden parameters", 40, loss, draw_inputs, ["dW", "dc"]),
]
assignment = Assignment("autoregressive_density_estimator", parts)
