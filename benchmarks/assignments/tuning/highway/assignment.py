"""A highway layer followed by logistic regression."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(Wh, bh, Wt, bt, w, X, y):
    """Return the mean logistic loss, dWh, dbh, dWt, dbt and dw. Labels in y are 0 or 1.

    The logits are (T * H + (1 - T) * X) @ w, where H = tanh(X @ Wh + bh) and
    T = sigmoid(X @ Wt + bt).
    """
    H = np.tanh(X @ Wh + bh)
    T = 1 / (1 + np.exp(-(X @ Wt + bt)))
    A = T * H + (1 - T) * X
    z = A @ w
    loss = np.mean(np.logaddexp(0, z) - y * z)
    dz = (1 / (1 + np.exp(-z)) - y) / len(X)
    dA = np.outer(dz, w)
    dZh = dA * T * (1 - H**2)
    dZt = dA * (H - X) * T * (1 - T)
    return loss, X.T @ dZh, dZh.sum(0), X.T @ dZt, dZt.sum(0), A.T @ dz


def draw_inputs(draw):
    shapes = {"Wh": (4, 4), "bh": 4, "Wt": (4, 4), "bt": 4, "w": 4, "X": (7, 4)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(2, 7)}


outputs = ["loss", "dWh", "dbh", "dWt", "dbt", "dw"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["Wh", "bh", "Wt", "bt", "w"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("output", "Output gradient", 15, loss, draw_inputs, ["dw"]),
    Part("transform", "Transform gradients", 30, loss, draw_inputs, ["dWh", "dbh"]),
    Part("gate", "Gate gradients", 30, loss, draw_inputs, ["dWt", "dbt"]),
]
assignment = Assignment("highway", parts)
