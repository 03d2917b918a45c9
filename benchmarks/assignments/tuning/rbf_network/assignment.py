"""A Gaussian radial basis function network with trainable centers and widths."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(C, sigma, W, b, X, Y):
    """Return loss, dC, dsigma, dW and db for the output Phi @ W + b.

    Phi[n, k] = exp(-|X[n] - C[k]|**2 / (2 * sigma[k]**2)). loss is half the summed squared
    error, divided by the row count of X.
    """
    offsets = X[:, None, :] - C
    D = np.sum(offsets**2, axis=2)
    Phi = np.exp(-D / (2 * sigma**2))
    E = Phi @ W + b - Y
    loss = np.sum(E**2) / (2 * len(X))
    dE = E / len(X)
    G = (dE @ W.T) * Phi
    dC = np.sum(G[:, :, None] * offsets, axis=0) / sigma[:, None] ** 2
    dsigma = np.sum(G * D, axis=0) / sigma**3
    return loss, dC, dsigma, Phi.T @ dE, dE.sum(0)


def draw_inputs(draw):
    shapes = {"C": (4, 3), "W": (4, 2), "b": 2, "X": (7, 3), "Y": (7, 2)}
    arrays = {name: draw.normal(shape) for name, shape in shapes.items()}
    return arrays | {"sigma": draw.uniform(1.1, 2.2, 4)}


outputs = ["loss", "dC", "dsigma", "dW", "db"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["C", "sigma", "W", "b"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("output", "Output gradients", 20, loss, draw_inputs, ["dW", "db"]),
    Part("centers", "Center gradient", 30, loss, draw_inputs, ["dC"]),
    Part("widths", "Width gradient", 25, loss, draw_inputs, ["dsigma"]),
]
assignment = Assignment("rbf_network", parts)
