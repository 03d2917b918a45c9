"""Poisson regression with a softplus hidden layer, exposures and weight decay."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, v, X, counts, exposure, decay):
    """Return loss, dW, db and dv.

    rate = exposure * exp(softplus(X @ W + b) @ v). The loss is
    mean(rate - counts * log(rate)) + decay / 2 * (sum(W**2) + sum(v**2)).
    """
    Z = X @ W + b
    H = np.logaddexp(0, Z)
    log_rate = H @ v + np.log(exposure)
    rate = np.exp(log_rate)
    loss = np.mean(rate - counts * log_rate) + decay / 2 * (np.sum(W**2) + np.sum(v**2))
    ds = (rate - counts) / len(X)
    dZ = np.outer(ds, v) / (1 + np.exp(-Z))
    return loss, X.T @ dZ + decay * W, dZ.sum(0), H.T @ ds + decay * v


def draw_inputs(draw):
    shapes = {"W": (3, 5), "b": 5, "v": 5, "X": (8, 3)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {
        "counts": draw.integers(0, 6, 8),
        "exposure": draw.uniform(0.5, 2, 8),
        "decay": 0.2,
    }


outputs = ["loss", "dW", "db", "dv"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W", "b", "v"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("output", "Gradients: output", 36, loss, draw_inputs, ["dv"]),
    Part("hidden", "Gradients: hidden", 36, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("poisson_network", parts)
