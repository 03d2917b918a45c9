"""A soft decision tree of depth two for classification."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(W, b, L, X, y):
    """Return the mean negative log likelihood, dW, db and dL. Labels in y start at 0.

    G = sigmoid(X @ W + b) has the probabilities of the left branch at the root (column 0),
    its left child (1) and its right child (2). The four leaves, from left to right, predict
    softmax(L[leaf]). The prediction is their average, weighted by the path probabilities.
    """
    G = 1 / (1 + np.exp(-(X @ W + b)))
    g0, g1, g2 = G.T
    M = np.stack([g0 * g1, g0 * (1 - g1), (1 - g0) * g2, (1 - g0) * (1 - g2)], axis=1)
    Q = np.exp(L - np.logaddexp.reduce(L, axis=1, keepdims=True))
    P = M @ Q
    Y = np.eye(L.shape[1])[y]
    dP = -Y / P / len(X)
    dQ = M.T @ dP
    dL = Q * (dQ - np.sum(dQ * Q, axis=1, keepdims=True))
    d0, d1, d2, d3 = (dP @ Q.T).T
    dg0 = d0 * g1 + d1 * (1 - g1) - d2 * g2 - d3 * (1 - g2)
    dZ = np.stack([dg0, g0 * (d0 - d1), (1 - g0) * (d2 - d3)], axis=1) * G * (1 - G)
    return -np.sum(Y * np.log(P)) / len(X), X.T @ dZ, dZ.sum(0), dL


def draw_inputs(draw):
    shapes = {"W": (6, 3), "b": 3, "L": (4, 5), "X": (8, 6)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {"y": draw.labels(5, 8)}


outputs = ["loss", "dW", "db", "dL"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["W", "b", "L"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("leaves", "Gradients: leaves", 36, loss, draw_inputs, ["dL"]),
    Part("routing", "Gradients: routing", 36, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("soft_decision_tree", parts)
