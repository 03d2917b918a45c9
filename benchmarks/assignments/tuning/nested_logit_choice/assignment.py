"""A nested logit model of discrete choice."""

import numpy as np

from grader import Assignment, Function, Part


def compute_choice_loss(beta, scales, features, nests, choices):
    """Return the mean negative log-probability of the choices, dbeta and dscales.

    features is (N, J, D), and alternative j is in nest nests[j]. Indices start at 0. With
    U = features @ beta / scales[nests], the inclusive value I[k] is the log-sum-exp of U over nest
    k. P(j) = exp(U[j] - I[k]) * softmax(scales * I)[k], where k = nests[j].
    """
    M = np.eye(len(scales))[nests]
    Y = np.eye(len(nests))[choices]
    T = Y @ M
    U = features @ beta / scales[nests]
    inclusive = np.log(np.exp(U) @ M)
    log_within = U - inclusive[:, nests]
    A = scales * inclusive
    log_Q = A - np.logaddexp.reduce(A, axis=1, keepdims=True)
    loss = -(np.sum(Y * log_within) + np.sum(T * log_Q)) / len(Y)
    dA = (np.exp(log_Q) - T) / len(Y)
    dinclusive = dA * scales + T / len(Y)
    dU = dinclusive[:, nests] * np.exp(log_within) - Y / len(Y)
    dscales = np.sum(dA * inclusive - (dU * U) @ M / scales, axis=0)
    return loss, np.einsum("nj,njd->d", dU / scales[nests], features), dscales


def draw_inputs(draw):
    return {
        "beta": draw.normal(3) * 0.6,
        "scales": draw.uniform(0.4, 0.9, 2),
        "features": draw.normal((6, 5, 3)),
        "nests": draw.generator.permutation([0, 0, 1, 1, 1]),
        "choices": draw.labels(5, 6),
    }


loss = Function(compute_choice_loss, ["loss", "dbeta", "dscales"], ["beta", "scales"])
parts = [
    Part("likelihood", "Likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("utility", "Utility gradient", 35, loss, draw_inputs, ["dbeta"]),
    Part("scales", "Scale gradient", 35, loss, draw_inputs, ["dscales"]),
]
assignment = Assignment("nested_logit_choice", parts)
