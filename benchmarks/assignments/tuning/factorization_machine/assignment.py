"""Click-through prediction with a second-order factorization machine."""

import numpy as np

from grader import Assignment, Function, Part


def compute_click_loss(bias, w, V, X, clicks, reg):
    """Return loss, dbias, dw and dV. V is (D, K), and clicks has the values 0 and 1.

    The logit of a row x is bias + w @ x + the sum over i < j of (V[i] @ V[j]) * x[i] * x[j].
    loss is the mean binary cross-entropy plus reg * sum(V**2).
    """
    S = X @ V
    z = bias + X @ w + np.sum(S**2 - X**2 @ V**2, axis=1) / 2
    loss = np.mean(np.logaddexp(0, z) - clicks * z) + reg * np.sum(V**2)
    dz = (1 / (1 + np.exp(-z)) - clicks) / len(X)
    dV = X.T @ (dz[:, None] * S) - (dz @ X**2)[:, None] * V + 2 * reg * V
    return loss, dz.sum(), X.T @ dz, dV


def draw_inputs(draw):
    return {
        "bias": float(draw.signed(0.2, 0.8, 1)[0]),
        "w": draw.normal(5) * 0.5,
        "V": draw.normal((5, 3)) * 0.5,
        "X": draw.normal((7, 5)) * 0.8,
        "clicks": draw.labels(2, 7),
        "reg": 0.05,
    }


outputs = ["loss", "dbias", "dw", "dV"]
loss = Function(compute_click_loss, outputs, gradient_of=["bias", "w", "V"])
parts = [
    Part("loss", "Loss", 30, loss, draw_inputs, ["loss"]),
    Part("linear", "Linear terms", 25, loss, draw_inputs, ["dbias", "dw"]),
    Part("factors", "Latent factors", 45, loss, draw_inputs, ["dV"]),
]
assignment = Assignment("factorization_machine", parts)
