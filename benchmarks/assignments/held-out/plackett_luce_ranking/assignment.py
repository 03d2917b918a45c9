"""Listwise learning to rank with the Plackett-Luce likelihood of the top positions."""

import numpy as np

from grader import Assignment, Function, Part


def compute_ranking_loss(W, v, X, order, top_k):
    """Return loss, dW and dv. order lists the row indices of X from the best to the worst.

    s = (softplus(X @ W) @ v)[order]. The loss is the sum over i < top_k of
    log(sum(exp(s[i:]))) - s[i].
    """
    Z = X[order] @ W
    H = np.logaddexp(0, Z)
    s = H @ v
    tail = np.cumsum(np.exp(s)[::-1])[::-1]
    active = np.arange(len(s)) < top_k
    loss = np.sum(active * (np.log(tail) - s))
    ds = np.exp(s) * np.cumsum(active / tail) - active
    dZ = np.outer(ds, v) / (1 + np.exp(-Z))
    return loss, X[order].T @ dZ, H.T @ ds


def draw_inputs(draw):
    arrays = {"W": draw.normal((3, 5)) * 0.7, "v": draw.normal(5) * 0.7, "X": draw.normal((7, 3))}
    return arrays | {"order": draw.generator.permutation(7), "top_k": 4}


loss = Function(compute_ranking_loss, ["loss", "dW", "dv"], ["W", "v"])
parts = [
    Part("loss", "Listwise loss", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output gradient", 40, loss, draw_inputs, ["dv"]),
    Part("hidden", "Hidden layer gradient", 30, loss, draw_inputs, ["dW"]),
]
assignment = Assignment("plackett_luce_ranking", parts)
