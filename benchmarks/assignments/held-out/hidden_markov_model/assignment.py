"""The likelihood of a hidden Markov model with Gaussian emissions."""

import numpy as np

from grader import Assignment, Function, Part


def compute_hmm_loss(logits, means, prior, X):
    """Return loss = -log p(X), dlogits and dmeans. X is (T, D), and means is (K, D).

    prior is the distribution of the first state, and softmax(logits[i]) that of the state after
    state i. State k emits a Gaussian vector with the mean means[k] and the identity covariance.
    """
    A = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    diff = X[:, None] - means
    B = np.exp(-0.5 * np.sum(diff**2, axis=2)) / (2 * np.pi) ** (X.shape[1] / 2)
    alpha, beta = np.zeros_like(B), np.ones_like(B)
    alpha[0] = prior * B[0]
    for t in range(1, len(X)):
        alpha[t] = alpha[t - 1] @ A * B[t]
    for t in range(len(X) - 1, 0, -1):
        beta[t - 1] = A @ (B[t] * beta[t])
    evidence = alpha[-1].sum()
    counts = A * (alpha[:-1].T @ (B * beta)[1:]) / evidence
    dmeans = -np.einsum("tk,tkd->kd", alpha * beta / evidence, diff)
    return -np.log(evidence), A * counts.sum(1, keepdims=True) - counts, dmeans


def draw_inputs(draw):
    prior = draw.uniform(0.5, 1.5, 3)
    return {
        "logits": draw.normal((3, 3)),
        "means": draw.normal((3, 2)),
        "prior": prior / prior.sum(),
        "X": draw.normal((5, 2)),
    }


loss = Function(compute_hmm_loss, ["loss", "dlogits", "dmeans"], ["logits", "means"])
parts = [
    Part("loss", "Forward algorithm", 30, loss, draw_inputs, ["loss"]),
    Part("transition", "Transition gradient", 40, loss, draw_inputs, ["dlogits"]),
    Part("emission", "Emission gradient", 30, loss, draw_inputs, ["dmeans"]),
]
assignment = Assignment("hidden_markov_model", parts)
