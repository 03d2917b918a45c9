"""GloVe word vectors on a minibatch of co-occurrence counts."""

import numpy as np

from grader import Assignment, Function, Part


def compute_glove_loss(U, V, b, c, rows, columns, counts, x_max):
    """Return loss, dU, dV, db and dc. The indices in rows and columns may repeat.

    For each triple (i, j, x) of rows, columns and counts, the error is
    U[i] @ V[j] + b[i] + c[j] - log(x), and its weight is min(1, x / x_max)**0.75.
    The loss is the mean of weight * error**2.
    """
    weight = np.minimum(1, counts / x_max) ** 0.75
    error = np.sum(U[rows] * V[columns], axis=1) + b[rows] + c[columns] - np.log(counts)
    G = np.zeros((len(U), len(V)))
    np.add.at(G, (rows, columns), 2 * weight * error / len(counts))
    return np.mean(weight * error**2), G @ V, G.T @ U, G.sum(1), G.sum(0)


def draw_inputs(draw):
    shapes = {"U": (5, 3), "V": (6, 3), "b": 5, "c": 6}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    indices = {"rows": draw.labels(5, 10), "columns": draw.labels(6, 10)}
    return arrays | indices | {"counts": draw.uniform(1, 30, 10), "x_max": 15.0}


loss = Function(compute_glove_loss, ["loss", "dU", "dV", "db", "dc"], ["U", "V", "b", "c"])
parts = [
    Part("loss", "Weighted squared error", 30, loss, draw_inputs, ["loss"]),
    Part("vectors", "Vector gradients", 45, loss, draw_inputs, ["dU", "dV"]),
    Part("biases", "Bias gradients", 25, loss, draw_inputs, ["db", "dc"]),
]
assignment = Assignment("glove_embedding", parts)
