"""A hypernetwork that generates the weights of a linear model from a task embedding."""

import numpy as np

from grader import Assignment, Function, Part


def compute_hypernetwork_loss(E, G, c, X, tasks, Y):
    """Return loss, dE, dG and dc. X is (N, D), Y is (N, K), and tasks has row indices of E.

    Example n uses the weights (tanh(E[tasks[n]]) @ G + c).reshape(D, K), in row-major order, and
    predicts X[n] @ weights. The loss is the sum of squared errors divided by 2 * N.
    """
    H = np.tanh(E[tasks])
    weights = (H @ G + c).reshape(len(X), X.shape[1], -1)
    residual = np.einsum("nd,ndk->nk", X, weights) - Y
    dweights = (X[:, :, None] * residual[:, None, :]).reshape(len(X), -1) / len(X)
    dE = np.zeros_like(E)
    np.add.at(dE, tasks, dweights @ G.T * (1 - H**2))
    return np.sum(residual**2) / (2 * len(X)), dE, H.T @ dweights, dweights.sum(axis=0)


def draw_inputs(draw):
    shapes = {"E": (4, 5), "G": (5, 6), "c": 6, "X": (7, 3), "Y": (7, 2)}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return arrays | {"tasks": draw.labels(4, 7)}


outputs = ["loss", "dE", "dG", "dc"]
loss = Function(compute_hypernetwork_loss, outputs, gradient_of=["E", "G", "c"])
parts = [
    Part("loss", "Loss", 30, loss, draw_inputs, ["loss"]),
    Part("generator", "Generator gradients", 35, loss, draw_inputs, ["dG", "dc"]),
    Part("embedding", "Embedding gradient", 35, loss, draw_inputs, ["dE"]),
]
assignment = Assignment("hypernetwork", parts)
