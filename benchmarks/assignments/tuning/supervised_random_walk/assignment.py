"""Link prediction with personalized PageRank over learned edge strengths."""

import numpy as np

from grader import Assignment, Function, Part


def compute_walk_loss(w, restart, features, source, target, step_count):
    """Return loss, dw and drestart. features[i, j] describes the edge from node i to node j.

    P is softplus(features @ w) with a zero diagonal and each row divided by its sum. p starts as
    e, the one-hot vector of source, and is updated step_count times by
    p = (1 - restart) * p @ P + restart * e. The loss is -log(p[target]).
    """
    Z = features @ w
    identity = np.eye(len(Z))
    S = np.logaddexp(0, Z) * (1 - identity)
    degree = S.sum(axis=1, keepdims=True)
    P, e = S / degree, identity[source]
    states = [e]
    for _ in range(step_count):
        states.append((1 - restart) * states[-1] @ P + restart * e)
    dp = -identity[target] / states[-1][target]
    dP, drestart = np.zeros_like(P), 0.0
    for p in reversed(states[:-1]):
        drestart += dp @ (e - p @ P)
        dP += (1 - restart) * np.outer(p, dp)
        dp = (1 - restart) * P @ dp
    dS = (dP - np.sum(dP * P, axis=1, keepdims=True)) / degree
    dZ = dS * (1 - identity) / (1 + np.exp(-Z))
    return -np.log(states[-1][target]), np.einsum("ij,ijk->k", dZ, features), drestart


def draw_inputs(draw):
    source, target = (int(node) for node in draw.generator.permutation(5)[:2])
    arrays = {"w": draw.normal(3), "features": draw.normal((5, 5, 3))}
    return arrays | {"restart": 0.2, "source": source, "target": target, "step_count": 4}


loss = Function(compute_walk_loss, ["loss", "dw", "drestart"], gradient_of=["w", "restart"])
parts = [
    Part("loss", "Link loss", 30, loss, draw_inputs, ["loss"]),
    Part("restart", "Restart probability gradient", 30, loss, draw_inputs, ["drestart"]),
    Part("strengths", "Edge weight gradient", 40, loss, draw_inputs, ["dw"]),
]
assignment = Assignment("supervised_random_walk", parts)
