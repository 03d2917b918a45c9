"""Next-item prediction from a recency-weighted session and the last click, with tied embeddings."""

import numpy as np

from grader import Assignment, Function, Part


def compute_session_loss(E, W, rate, sessions, targets):
    """Return loss, dE, dW and drate. Each row of sessions holds item indices, oldest first.

    The last click has age 0, the one before it age 1, and so on. m is the mean of a session's rows
    of E, weighted by softmax(-rate * age), and h = tanh(m @ W) * E[last click]. The loss is the
    mean softmax cross-entropy of the logits h @ E.T with targets.
    """
    age = np.arange(sessions.shape[1])[::-1]
    a = np.exp(-rate * age) / np.sum(np.exp(-rate * age))
    X = E[sessions]
    M = a @ X
    G = np.tanh(M @ W)
    H = G * X[:, -1]
    Z = H @ E.T
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    Y = np.eye(len(E))[targets]
    dZ = (np.exp(log_P) - Y) / len(Z)
    dH = dZ @ E
    dA = dH * X[:, -1] * (1 - G**2)
    dM = dA @ W.T
    dX = a[:, None] * dM[:, None]
    dX[:, -1] += dH * G
    dE = dZ.T @ H
    np.add.at(dE, sessions, dX)
    da = np.einsum("ntd,nd->t", X, dM)
    return -np.sum(Y * log_P) / len(Z), dE, M.T @ dA, np.sum(da * a * (a @ age - age))


def draw_inputs(draw):
    arrays = {"E": draw.normal((7, 3)), "W": draw.normal((3, 3)) * 0.7, "rate": 0.4}
    return arrays | {"sessions": draw.integers(0, 7, (5, 4)), "targets": draw.integers(0, 7, 5)}


loss = Function(compute_session_loss, ["loss", "dE", "dW", "drate"], gradient_of=["E", "W", "rate"])
parts = [
    Part("loss", "Next-item loss", 25, loss, draw_inputs, ["loss"]),
    Part("gate", "Gate gradient", 20, loss, draw_inputs, ["dW"]),
    Part("rate", "Recency rate gradient", 20, loss, draw_inputs, ["drate"]),
    Part("embeddings", "Embedding gradient", 35, loss, draw_inputs, ["dE"]),
]
assignment = Assignment("session_recommender", parts)
