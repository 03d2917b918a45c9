"""Robust training with a KL divergence between predictions on clean and perturbed inputs."""

import numpy as np

from grader import Assignment, Function, Part


def compute_robust_loss(W, b, delta, X, y, beta):
    """Return loss, dW, db and ddelta. y holds labels from 0.

    p = softmax(X @ W + b) and q = softmax((X + delta) @ W + b). The loss is the mean over the rows
    of -log(p[y]) + beta * KL(p || q). Gradients flow through both p and q.
    """
    Z, Za = X @ W + b, (X + delta) @ W + b
    log_p = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    log_q = Za - np.logaddexp.reduce(Za, axis=1, keepdims=True)
    p, Y = np.exp(log_p), np.eye(len(b))[y]
    kl = np.sum(p * (log_p - log_q), axis=1, keepdims=True)
    loss = -np.sum(Y * log_p) / len(X) + beta * kl.mean()
    dZ = (p - Y + beta * p * (log_p - log_q - kl)) / len(X)
    dZa = beta * (np.exp(log_q) - p) / len(X)
    return loss, X.T @ dZ + (X + delta).T @ dZa, np.sum(dZ + dZa, axis=0), dZa @ W.T


def draw_inputs(draw):
    arrays = {
        "W": draw.normal((4, 3)) * 0.8,
        "b": draw.normal(3) * 0.5,
        "delta": draw.signed(0.2, 0.6, (6, 4)),
    }
    return arrays | {"X": draw.normal((6, 4)), "y": draw.labels(3, 6), "beta": 4.0}


loss = Function(compute_robust_loss, ["loss", "dW", "db", "ddelta"], ["W", "b", "delta"])
parts = [
    Part("loss", "Robust loss", 30, loss, draw_inputs, ["loss"]),
    Part("perturbation", "Perturbation gradient", 25, loss, draw_inputs, ["ddelta"]),
    Part("parameters", "Parameter gradients", 45, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("adversarial_consistency_training", parts)
