"""An autoencoder with tied weights and a sparsity penalty."""

import numpy as np

from grader import Assignment, Function, Part


def autoencoder_loss(W, b, c, X, rho, beta):
    hidden = 1 / (1 + np.exp(-(X @ W + b)))
    error = (hidden @ W.T + c - X) / len(X)
    mean = hidden.mean(0)
    divergence = rho * np.log(rho / mean) + (1 - rho) * np.log((1 - rho) / (1 - mean))
    loss = len(X) * (error**2).sum() / 2 + beta * divergence.sum()
    sparsity = beta * (mean - rho) / (mean * (1 - mean)) / len(X)
    delta = (error @ W + sparsity) * hidden * (1 - hidden)
    return loss, X.T @ delta + error.T @ hidden, delta.sum(0), error.sum(0)


def draw_inputs(draw):
    weights = {"W": draw.normal((5, 3)), "b": draw.normal(3), "c": draw.normal(5)}
    return weights | {"X": draw.normal((8, 5)), "rho": 0.2, "beta": 0.7}


function = Function(autoencoder_loss, ["loss", "dW", "db", "dc"])
assignment = Assignment("autoencoder", [Part("loss", "Loss", 100, function, draw_inputs)])
