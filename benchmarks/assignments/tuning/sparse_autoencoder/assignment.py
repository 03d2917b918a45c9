"""A sparse autoencoder with weight decay. Examples are rows."""

import numpy as np

from grader import Assignment, Function, Part


def autoencoder_cost(W1, b1, W2, b2, X, decay, beta, rho):
    code = 1 / (1 + np.exp(-(X @ W1 + b1)))
    residual = code @ W2 + b2 - X
    mean = code.mean(0)
    divergence = np.sum(rho * np.log(rho / mean) + (1 - rho) * np.log((1 - rho) / (1 - mean)))
    squares = np.sum(W1**2) + np.sum(W2**2)
    cost = np.sum(residual**2) / (2 * len(X)) + decay * squares / 2 + beta * divergence
    d_out = residual / len(X)
    d_mean = beta * ((1 - rho) / (1 - mean) - rho / mean)
    d_code = (d_out @ W2.T + d_mean / len(X)) * code * (1 - code)
    dW1, dW2 = X.T @ d_code + decay * W1, code.T @ d_out + decay * W2
    return cost, dW1, d_code.sum(0), dW2, d_out.sum(0)


def draw_inputs(draw):
    shapes = {"W1": (5, 3), "b1": 3, "W2": (3, 5), "b2": 5, "X": (8, 5)}
    arrays = {name: draw.normal(shape) / 2 for name, shape in shapes.items()}
    return arrays | {"decay": 0.07, "beta": 0.6, "rho": 0.15}


gradients = ["dW1", "db1", "dW2", "db2"]
cost = Function(autoencoder_cost, ["cost", *gradients], gradient_of=["W1", "b1", "W2", "b2"])
parts = [
    Part("cost", "Cost", 40, cost, draw_inputs, ["cost"]),
    Part("gradients", "Gradients", 60, cost, draw_inputs, gradients),
]
assignment = Assignment("autoencoder", parts)
