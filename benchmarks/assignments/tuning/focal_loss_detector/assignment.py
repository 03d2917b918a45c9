"""A binary detector with a leaky ReLU hidden layer and the class-balanced focal loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_focal_loss(W, b, u, X, y, alpha, gamma):
    """Return loss, dW, db and du. y holds 0 and 1.

    p = sigmoid(leaky_relu(X @ W + b) @ u), with the slope 0.1 for negative inputs. The loss is the
    mean of -alpha_t * (1 - p_t)**gamma * log(p_t), where (p_t, alpha_t) is (p, alpha) if y is 1
    and (1 - p, 1 - alpha) otherwise.
    """
    Z = X @ W + b
    slope = np.where(Z > 0, 1, 0.1)
    H = slope * Z
    sign = 2 * y - 1
    p_t = 1 / (1 + np.exp(-sign * (H @ u)))
    weight = np.where(y == 1, alpha, 1 - alpha) * (1 - p_t) ** gamma
    loss = -np.mean(weight * np.log(p_t))
    ds = sign * weight * (gamma * p_t * np.log(p_t) + p_t - 1) / len(X)
    dZ = np.outer(ds, u) * slope
    return loss, X.T @ dZ, dZ.sum(0), H.T @ ds


def draw_inputs(draw):
    shapes = {"W": (3, 4), "b": 4, "u": 4, "X": (9, 3)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(2, 9), "alpha": 0.25, "gamma": 2.5}


loss = Function(compute_focal_loss, ["loss", "dW", "db", "du"], ["W", "b", "u"])
parts = [
    Part("loss", "Focal loss", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output layer gradient", 40, loss, draw_inputs, ["du"]),
    Part("hidden", "Hidden layer gradients", 30, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("focal_loss_detector", parts)
