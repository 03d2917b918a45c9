"""A point cloud decoder that deforms a planar grid, trained with the Chamfer distance."""

import numpy as np

from grader import Assignment, Function, Part


def compute_chamfer_loss(W1, b1, W2, grid, cloud):
    """Return loss, dW1, db1 and dW2. The predicted points are P = relu(grid @ W1 + b1) @ W2.

    The loss is the mean squared distance from a row of P to its nearest row of cloud, plus the mean
    squared distance from a row of cloud to its nearest row of P.
    """
    H = np.maximum(grid @ W1 + b1, 0)
    diff = (H @ W2)[:, None] - cloud
    D = np.sum(diff**2, axis=2)
    n, m = D.shape
    match = np.eye(m)[D.argmin(1)] / n + np.eye(n)[D.argmin(0)].T / m
    dP = 2 * np.einsum("ij,ijd->id", match, diff)
    dZ = dP @ W2.T * (H > 0)
    return np.sum(match * D), grid.T @ dZ, dZ.sum(0), H.T @ dP


def draw_inputs(draw):
    weights = {
        "W1": draw.normal((2, 6)),
        "b1": draw.uniform(0.1, 0.6, 6),
        "W2": draw.normal((6, 3)) * 0.5,
    }
    return weights | {"grid": draw.uniform(-1, 1, (5, 2)), "cloud": draw.normal((7, 3))}


loss = Function(compute_chamfer_loss, ["loss", "dW1", "db1", "dW2"], ["W1", "b1", "W2"])
parts = [
    Part("loss", "Chamfer distance", 30, loss, draw_inputs, ["loss"]),
    Part("output", "Output layer gradient", 40, loss, draw_inputs, ["dW2"]),
    Part("hidden", "Hidden layer gradients", 30, loss, draw_inputs, ["dW1", "db1"]),
]
assignment = Assignment("chamfer_point_decoder", parts)
