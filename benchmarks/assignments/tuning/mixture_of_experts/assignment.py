"""Regression with a softmax-gated mixture of linear experts and a load-balancing penalty."""

import numpy as np

from grader import Assignment, Function, Part


def compute_mixture_loss(G, E, X, Y, balance):
    """Return loss, dG and dE. G is (D, K), E is (K, D, M), X is (N, D) and Y is (N, M).

    gates = softmax(X @ G), and prediction n is the sum over k of gates[n, k] * X[n] @ E[k].
    The loss is sum((predictions - Y)**2) / (2 * N) + balance * K * sum(load**2), where load is the
    mean of gates over the examples.
    """
    N, K = len(X), len(E)
    gates = np.exp(X @ G)
    gates /= gates.sum(1, keepdims=True)
    outputs = np.einsum("nd,kdm->nkm", X, E)
    residual = np.einsum("nk,nkm->nm", gates, outputs) - Y
    load = gates.mean(0)
    loss = np.sum(residual**2) / (2 * N) + balance * K * np.sum(load**2)
    dgates = (np.einsum("nm,nkm->nk", residual, outputs) + 2 * balance * K * load) / N
    dscores = gates * (dgates - np.sum(gates * dgates, 1, keepdims=True))
    return loss, X.T @ dscores, np.einsum("nk,nd,nm->kdm", gates, X, residual) / N


def draw_inputs(draw):
    shapes = {"G": (4, 3), "E": (3, 4, 2), "X": (6, 4), "Y": (6, 2)}
    return {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()} | {"balance": 0.0}


def draw_balanced_inputs(draw):
    return draw_inputs(draw) | {"balance": 0.4}


loss = Function(compute_mixture_loss, ["loss", "dG", "dE"], ["G", "E"])
parts = [
    Part("loss", "Loss", 20, loss, draw_inputs, ["loss"]),
    Part("experts", "Expert gradient", 25, loss, draw_inputs, ["dE"]),
    Part("gate", "Gate gradient", 35, loss, draw_inputs, ["dG"]),
    Part("balance", "Load balancing", 20, loss, draw_balanced_inputs, builds_on="gate"),
]
assignment = Assignment("mixture_of_experts", parts)
