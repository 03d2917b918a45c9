"""A classifier with a trainable label transition matrix and a trace regularizer."""

import numpy as np

from grader import Assignment, Function, Part


def compute_noisy_loss(W, S, X, labels, strength):
    """Return the loss, dW and dS. labels start at 0, and softmax acts on rows.

    T = softmax(S) holds the probability T[i, j] that class i is labelled j. The loss is the mean
    cross-entropy of softmax(X @ W) @ T with the labels, plus strength * trace(T).
    """
    Z = X @ W
    P = np.exp(Z - np.logaddexp.reduce(Z, axis=1, keepdims=True))
    T = np.exp(S - np.logaddexp.reduce(S, axis=1, keepdims=True))
    Y = np.eye(len(S))[labels]
    Q = P @ T
    loss = -np.sum(Y * np.log(Q)) / len(X) + strength * np.trace(T)
    dQ = -Y / Q / len(X)
    dP, dT = dQ @ T.T, P.T @ dQ + strength * np.eye(len(S))
    dZ = P * (dP - np.sum(dP * P, axis=1, keepdims=True))
    return loss, X.T @ dZ, T * (dT - np.sum(dT * T, axis=1, keepdims=True))


def draw_inputs(draw):
    return {
        "W": draw.normal((4, 3)) * 0.7,
        "S": 1.5 * np.eye(3) + draw.normal((3, 3)) / 2,
        "X": draw.normal((7, 4)),
        "labels": draw.labels(3, 7),
        "strength": 0.15,
    }


loss = Function(compute_noisy_loss, ["loss", "dW", "dS"], ["W", "S"])
parts = [
    Part("loss", "Corrected loss", 30, loss, draw_inputs, ["loss"]),
    Part("classifier", "Classifier gradient", 35, loss, draw_inputs, ["dW"]),
    Part("transition", "Transition gradient", 35, loss, draw_inputs, ["dS"]),
]
assignment = Assignment("label_noise_correction", parts)
