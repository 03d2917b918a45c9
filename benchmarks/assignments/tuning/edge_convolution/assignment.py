"""The forward and backward passes of an edge convolution on a nearest-neighbor graph."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(X, W_center, W_edge, b, neighbors):
    """Return out and a cache. Row i of neighbors holds the node indices of the neighbors of i.

    out[i] is the elementwise maximum, over its neighbors j, of
    tanh(X[i] @ W_center + (X[j] - X[i]) @ W_edge + b).
    """
    edges = X[neighbors] - X[:, None]
    M = np.tanh((X @ W_center)[:, None] + edges @ W_edge + b)
    out = M.max(axis=1)
    return out, (X, W_center, W_edge, neighbors, edges, M, out)


def run_backward(dout, cache):
    """Return dX, dW_center, dW_edge and db."""
    X, W_center, W_edge, neighbors, edges, M, out = cache
    dcenter = dout * (1 - out**2)
    dZ = dcenter[:, None] * (out[:, None] == M)
    dedges = dZ @ W_edge.T
    dX = dcenter @ W_center.T - dedges.sum(axis=1)
    np.add.at(dX, neighbors, dedges)
    return dX, X.T @ dcenter, np.einsum("ikd,iko->do", edges, dZ), dcenter.sum(axis=0)


def draw_inputs(draw):
    shapes = {"X": (6, 2), "W_center": (2, 4), "W_edge": (2, 4), "b": 4}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    distances = np.linalg.norm(arrays["X"][:, None] - arrays["X"], axis=2)
    return arrays | {"neighbors": np.argsort(distances, axis=1)[:, 1:4]}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dX", "dW_center", "dW_edge", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("weights", "Weight gradients", 35, backward, draw_inputs, ["dW_center", "dW_edge", "db"]),
    Part("input", "Node feature gradient", 35, backward, draw_inputs, ["dX"]),
]
assignment = Assignment("edge_convolution", parts)
