"""A linear-chain conditional random field on the scores of a one-hidden-layer network."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, V, A, X, y):
    """Return the negative log-likelihood of the tag sequence y, dW, db, dV and dA.

    X has a row for each time step. The emission scores are E = tanh(X @ W + b) @ V, and A[i, j]
    scores a transition from tag i to tag j. A sequence's score is the sum of its emission and
    transition scores. The loss is the log-partition function minus the score of y.
    """
    step_count = len(X)
    H = np.tanh(X @ W + b)
    E = H @ V
    alphas = [E[0]]
    for t in range(1, step_count):
        alphas.append(np.logaddexp.reduce(alphas[-1][:, None] + A, axis=0) + E[t])
    log_Z = np.logaddexp.reduce(alphas[-1])
    Y = np.eye(len(A))[y]
    transition_counts = Y[:-1].T @ Y[1:]
    loss = log_Z - np.sum(Y * E) - np.sum(transition_counts * A)
    dE, dA = -Y, -transition_counts
    dalpha = np.exp(alphas[-1] - log_Z)
    for t in range(step_count - 1, 0, -1):
        dE[t] += dalpha
        dscores = np.exp(alphas[t - 1][:, None] + A + E[t] - alphas[t]) * dalpha
        dA += dscores
        dalpha = dscores.sum(axis=1)
    dE[0] += dalpha
    dZ = dE @ V.T * (1 - H**2)
    return loss, X.T @ dZ, dZ.sum(0), H.T @ dE, dA


def draw_inputs(draw):
    shapes = {"W": (4, 5), "b": 5, "V": (5, 3), "A": (3, 3), "X": (7, 4)}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(3, 7)}


outputs = ["loss", "dW", "db", "dV", "dA"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W", "b", "V", "A"])
parts = [
    Part("loss", "Negative log-likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("transition", "Transition gradient", 25, loss, draw_inputs, ["dA"]),
    Part("emission", "Emission gradient", 25, loss, draw_inputs, ["dV"]),
    Part("hidden", "Hidden layer gradients", 20, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("linear_chain_crf", parts)
