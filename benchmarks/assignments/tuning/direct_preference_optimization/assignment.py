"""Direct preference optimization of a neural bigram language model."""

import numpy as np

from grader import Assignment, Function, Part


def compute_preference_loss(E, U, chosen, rejected, reference_gap, beta):
    """Return loss, dE and dU. chosen and rejected are (N, T) arrays of token indices.

    The distribution after token i is softmax(tanh(E[i]) @ U). The log-probability of a
    sequence is the sum over its T - 1 transitions. With gap = logp(chosen) - logp(rejected),
    loss = -mean(log(sigmoid(beta * (gap - reference_gap)))).
    """
    H = np.tanh(E)
    Z = H @ U
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    chosen_pairs = chosen[:, :-1], chosen[:, 1:]
    rejected_pairs = rejected[:, :-1], rejected[:, 1:]
    gap = np.sum(log_P[chosen_pairs] - log_P[rejected_pairs], axis=1)
    z = beta * (gap - reference_gap)
    dgap = -beta / (1 + np.exp(z)) / len(z)
    G = np.zeros_like(Z)
    np.add.at(G, chosen_pairs, dgap[:, None])
    np.add.at(G, rejected_pairs, -dgap[:, None])
    dZ = G - np.exp(log_P) * G.sum(axis=1, keepdims=True)
    return np.mean(np.logaddexp(0, -z)), dZ @ U.T * (1 - H**2), H.T @ dZ


def draw_inputs(draw):
    return {
        "E": draw.normal((6, 3)) * 0.8,
        "U": draw.normal((3, 6)) * 0.7,
        "chosen": draw.integers(0, 6, (4, 5)),
        "rejected": draw.integers(0, 6, (4, 5)),
        "reference_gap": draw.normal(4),
        "beta": 0.4,
    }


loss = Function(compute_preference_loss, ["loss", "dE", "dU"], gradient_of=["E", "U"])
parts = [
    Part("loss", "Preference loss", 35, loss, draw_inputs, ["loss"]),
    Part("output", "Output weights", 35, loss, draw_inputs, ["dU"]),
    Part("embeddings", "Embeddings", 30, loss, draw_inputs, ["dE"], builds_on="output"),
]
assignment = Assignment("direct_preference_optimization", parts)
