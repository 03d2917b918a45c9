"""One training episode of a prototypical network for few-shot classification."""

import numpy as np

from grader import Assignment, Function, Part


def compute_episode_loss(W, b, Xs, ys, Xq, yq, temperature):
    """Return the mean cross-entropy of the queries Xq, dW and db. Labels start at 0.

    The embedding of x is tanh(x @ W + b). The prototype of class k is the mean embedding of the
    rows of Xs with ys == k; every class occurs in ys. A query's logits are its negative squared
    Euclidean distances to the prototypes, divided by temperature.
    """
    S, Q = np.tanh(Xs @ W + b), np.tanh(Xq @ W + b)
    identity = np.eye(ys.max() + 1)
    M = identity[ys] / identity[ys].sum(axis=0)
    difference = Q[:, None] - (M.T @ S)[None]
    Z = -np.sum(difference**2, axis=2) / temperature
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    loss = -np.sum(identity[yq] * log_P) / len(Xq)
    dZ = (np.exp(log_P) - identity[yq]) / len(Xq)
    ddifference = -2 * dZ[:, :, None] * difference / temperature
    dAq = ddifference.sum(axis=1) * (1 - Q**2)
    dAs = -(M @ ddifference.sum(axis=0)) * (1 - S**2)
    return loss, Xq.T @ dAq + Xs.T @ dAs, dAq.sum(axis=0) + dAs.sum(axis=0)


def draw_inputs(draw):
    return {
        "W": draw.normal((5, 4)) * 0.5,
        "b": draw.normal(4) * 0.3,
        "Xs": draw.normal((8, 5)),
        "ys": draw.labels(3, 8),
        "Xq": draw.normal((6, 5)),
        "yq": draw.labels(3, 6),
        "temperature": 1.5,
    }


loss = Function(compute_episode_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Episode loss", 35, loss, draw_inputs, ["loss"]),
    Part("gradient", "Embedding gradients", 65, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("prototypical_network", parts)
