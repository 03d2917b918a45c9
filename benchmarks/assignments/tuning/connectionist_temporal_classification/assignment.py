"""The CTC loss of one utterance, with a linear acoustic model."""

import numpy as np

from grader import Assignment, Function, Part


def compute_ctc_loss(W, b, frames, transcript):
    """Return loss, dW and db. softmax(frames @ W + b) has one distribution for each frame.

    Symbol 0 is the blank. loss is minus the log of the total probability of the alignments
    that equal transcript after repeats are merged and blanks are then removed.
    """
    Z = frames @ W + b
    P = np.exp(Z - np.logaddexp.reduce(Z, axis=1, keepdims=True))
    states = np.zeros(2 * len(transcript) + 1, dtype=int)
    states[1::2] = transcript
    A = np.eye(len(states)) + np.eye(len(states), k=1)
    A += np.diag(states[2:] != states[:-2], k=2)
    E = P[:, states]
    alpha, beta = np.zeros_like(E), np.zeros_like(E)
    alpha[0, :2] = E[0, :2]
    beta[-1, -2:] = 1
    for t in range(1, len(E)):
        alpha[t] = alpha[t - 1] @ A * E[t]
        beta[-t - 1] = A @ (beta[-t] * E[-t])
    likelihood = alpha[-1, -2:].sum()
    dZ = P - (alpha * beta / likelihood) @ np.eye(len(b))[states]
    return -np.log(likelihood), frames.T @ dZ, dZ.sum(axis=0)


def draw_inputs(draw):
    W, b, frames = draw.normal((3, 4)) * 0.6, draw.normal(4) * 0.5, draw.normal((6, 3))
    return {"W": W, "b": b, "frames": frames, "transcript": draw.labels(3, 3) + 1}


def draw_repeated_symbols(draw):
    return draw_inputs(draw) | {"transcript": np.array([2, 2, 1])}


ctc = Function(compute_ctc_loss, ["loss", "dW", "db"], gradient_of=["W", "b"])
parts = [
    Part("loss", "Negative log-likelihood", 35, ctc, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 45, ctc, draw_inputs, ["dW", "db"]),
    Part("repeats", "Repeated symbols", 20, ctc, draw_repeated_symbols, builds_on="gradients"),
]
assignment = Assignment("connectionist_temporal_classification", parts)
