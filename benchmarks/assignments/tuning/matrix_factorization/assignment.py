"""Matrix factorization with user and item biases and an L2 penalty."""

import numpy as np

from grader import Assignment, Function, Part


def compute_cost(P, Q, bu, bi, R, mask, mu, reg):
    """Return cost, dP, dQ, dbu and dbi for the predictions mu + bu[u] + bi[i] + P[u] @ Q[i].

    cost is half the summed squared error where mask is 1, plus reg / 2 times the squared
    norms of P, Q, bu and bi.
    """
    E = mask * (mu + bu[:, None] + bi + P @ Q.T - R)
    penalty = np.sum(P**2) + np.sum(Q**2) + np.sum(bu**2) + np.sum(bi**2)
    cost = np.sum(E**2) / 2 + reg / 2 * penalty
    dP, dQ = E @ Q + reg * P, E.T @ P + reg * Q
    return cost, dP, dQ, E.sum(1) + reg * bu, E.sum(0) + reg * bi


def draw_inputs(draw):
    shapes = {"P": (5, 3), "Q": (6, 3), "bu": 5, "bi": 6}
    arrays = {name: draw.normal(shape) / 2 for name, shape in shapes.items()}
    mask = (draw.uniform(0, 1, (5, 6)) < 0.65).astype(float)
    return arrays | {"R": draw.uniform(1, 5, (5, 6)), "mask": mask, "mu": 3.2, "reg": 0.0}


def draw_regularized_inputs(draw):
    return draw_inputs(draw) | {"reg": 0.4}


outputs = ["cost", "dP", "dQ", "dbu", "dbi"]
cost = Function(compute_cost, outputs=outputs, gradient_of=["P", "Q", "bu", "bi"])
parts = [
    Part("cost", "Cost", 25, cost, draw_inputs, ["cost"]),
    Part("factors", "Factor gradients", 30, cost, draw_inputs, ["dP", "dQ"]),
    Part("biases", "Bias gradients", 20, cost, draw_inputs, ["dbu", "dbi"]),
    Part("penalty", "L2 penalty", 25, cost, draw_regularized_inputs, builds_on="factors"),
]
assignment = Assignment("matrix_factorization", parts)
