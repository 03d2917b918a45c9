"""Hyperparameter gradients of a Gaussian process with one length scale per feature."""

import numpy as np

from grader import Assignment, Function, Part


def compute_evidence_loss(log_lengths, log_signal, log_noise, X, y):
    """Return -log N(y | 0, K), dlog_lengths, dlog_signal and dlog_noise.

    K[i, j] = signal**2 * exp(-sum(((X[i] - X[j]) / lengths)**2) / 2) + noise**2 * (i == j).
    The first three parameters are the logarithms of lengths, signal and noise.
    """
    D = ((X[:, None] - X[None]) * np.exp(-log_lengths)) ** 2
    S = np.exp(2 * log_signal - D.sum(2) / 2)
    K = S + np.exp(2 * log_noise) * np.eye(len(y))
    precision = np.linalg.inv(K)
    alpha = precision @ y
    loss = (y @ alpha + np.linalg.slogdet(K)[1] + len(y) * np.log(2 * np.pi)) / 2
    dK = (precision - np.outer(alpha, alpha)) / 2
    dlog_lengths = np.einsum("ij,ijd->d", dK * S, D)
    return loss, dlog_lengths, 2 * np.sum(dK * S), 2 * np.exp(2 * log_noise) * np.trace(dK)


def draw_inputs(draw):
    return {
        "log_lengths": draw.uniform(0, 0.8, 3),
        "log_signal": 0.3,
        "log_noise": -0.9,
        "X": draw.normal((6, 3)),
        "y": draw.normal(6),
    }


outputs = ["loss", "dlog_lengths", "dlog_signal", "dlog_noise"]
loss = Function(compute_evidence_loss, outputs, ["log_lengths", "log_signal", "log_noise"])
parts = [
    Part("evidence", "Marginal likelihood", 30, loss, draw_inputs, ["loss"]),
    Part(
        "variances",
        "Signal and noise gradients",
        35,
        loss,
        draw_inputs,
        ["dlog_signal", "dlog_noise"],
    ),
    Part("lengths", "Length scale gradients", 35, loss, draw_inputs, ["dlog_lengths"]),
]
assignment = Assignment("gaussian_process_evidence", parts)
