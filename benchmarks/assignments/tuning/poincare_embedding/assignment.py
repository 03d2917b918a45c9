"""Hyperbolic embeddings of a taxonomy in the Poincare ball."""

import numpy as np

from grader import Assignment, Function, Part


def compute_hyperbolic_loss(queries, candidates, parents, temperature):
    """Return loss and the Euclidean gradients dqueries and dcandidates.

    Rows have norms below 1. The distance between a query u and a candidate v is
    arccosh(1 + 2 * sum((u - v)**2) / ((1 - u @ u) * (1 - v @ v))). loss is the mean
    cross-entropy of softmax(-distance / temperature) over candidates, with parents as labels.
    """
    alpha = 1 - np.sum(queries**2, axis=1)[:, None, None]
    beta = 1 - np.sum(candidates**2, axis=1)[None, :, None]
    difference = queries[:, None] - candidates
    squared = np.sum(difference**2, axis=2, keepdims=True)
    gamma = 1 + 2 * squared / (alpha * beta)
    Z = -np.arccosh(gamma[:, :, 0]) / temperature
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    Y = np.eye(len(candidates))[parents]
    ddistance = (Y - np.exp(log_P)) / (temperature * len(Y))
    factor = 4 * ddistance[:, :, None] / (alpha * beta * np.sqrt(gamma**2 - 1))
    dqueries = np.sum(factor * (difference + squared * queries[:, None] / alpha), axis=1)
    dcandidates = np.sum(factor * (squared * candidates / beta - difference), axis=0)
    return -np.sum(Y * log_P) / len(Y), dqueries, dcandidates


def draw_inputs(draw):
    return {
        "queries": draw.uniform(-0.5, 0.5, (5, 3)),
        "candidates": draw.uniform(-0.5, 0.5, (4, 3)),
        "parents": draw.labels(4, 5),
        "temperature": 0.7,
    }


outputs = ["loss", "dqueries", "dcandidates"]
loss = Function(compute_hyperbolic_loss, outputs, gradient_of=["queries", "candidates"])
parts = [
    Part("loss", "Ranking loss", 30, loss, draw_inputs, ["loss"]),
    Part("queries", "Query gradients", 35, loss, draw_inputs, ["dqueries"]),
    Part("candidates", "Candidate gradients", 35, loss, draw_inputs, ["dcandidates"]),
]
assignment = Assignment("poincare_embedding", parts)
