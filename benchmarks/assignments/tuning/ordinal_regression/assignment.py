"""A cumulative-logit model of ordinal labels with one hidden layer."""

import numpy as np

from grader import Assignment, Function, Part


def compute_ordinal_loss(W, b, v, theta, X, y, lam):
    """Return the loss, dW, db, dv and dtheta. y is in 0..len(theta), and theta is increasing.

    The score is s = softplus(X @ W + b) @ v, and P(y <= k) = sigmoid(theta[k] - s).
    The loss is the mean negative log-likelihood plus lam / 2 * (sum(W**2) + sum(v**2)).
    """
    A = X @ W + b
    H = np.logaddexp(0, A)
    F = 1 / (1 + np.exp((H @ v)[:, None] - theta))
    Y = np.eye(len(theta) + 1)[y]
    signs = Y[:, :-1] - Y[:, 1:]
    likelihood = np.sum(signs * F, axis=1) + Y[:, -1]
    loss = -np.mean(np.log(likelihood)) + lam / 2 * (np.sum(W**2) + np.sum(v**2))
    dU = -signs * F * (1 - F) / likelihood[:, None] / len(X)
    ds = -dU.sum(axis=1)
    dA = np.outer(ds, v) / (1 + np.exp(-A))
    return loss, X.T @ dA + lam * W, dA.sum(axis=0), H.T @ ds + lam * v, dU.sum(axis=0)


def draw_inputs(draw):
    shapes = {"W": (4, 5), "b": 5, "v": 5}
    return {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()} | {
        "theta": np.cumsum(draw.uniform(0.6, 1.4, 3)) - 2,
        "X": draw.normal((9, 4)),
        "y": draw.labels(4, 9),
        "lam": 0.0,
    }


def draw_regularized_inputs(draw):
    return draw_inputs(draw) | {"lam": 0.15}


outputs = ["loss", "dW", "db", "dv", "dtheta"]
loss = Function(compute_ordinal_loss, outputs, gradient_of=["W", "b", "v", "theta"])
parts = [
    Part("loss", "Negative log-likelihood", 25, loss, draw_inputs, ["loss"]),
    Part("thresholds", "Threshold gradient", 25, loss, draw_inputs, ["dtheta"]),
    Part("network", "Network gradients", 35, loss, draw_inputs, ["dW", "db", "dv"]),
    Part("penalty", "L2 penalty", 15, loss, draw_regularized_inputs, builds_on="network"),
]
assignment = Assignment("ordinal_regression", parts)
