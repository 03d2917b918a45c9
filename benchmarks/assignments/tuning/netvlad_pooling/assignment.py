"""NetVLAD pooling of one image's local descriptors, with soft assignment to clusters."""

import numpy as np

from grader import Assignment, Function, Part


def run_vlad_forward(X, W, b, centers):
    """Return out, of shape (K, D), and a cache. X is (N, D), W is (D, K) and centers is (K, D).

    A = softmax(X @ W + b) over clusters, and V[k] is the sum over n of
    A[n, k] * (X[n] - centers[k]). out is V divided by its Frobenius norm.
    """
    scores = X @ W + b
    A = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    V = A.T @ X - A.sum(0)[:, None] * centers
    norm = np.linalg.norm(V)
    out = V / norm
    return out, (X, W, centers, A, norm, out)


def run_vlad_backward(dout, cache):
    """Return dX, dW, db and dcenters."""
    X, W, centers, A, norm, out = cache
    dV = (dout - out * np.sum(dout * out)) / norm
    dA = X @ dV.T - np.sum(dV * centers, axis=1)
    dscores = A * (dA - np.sum(A * dA, axis=1, keepdims=True))
    return A @ dV + dscores @ W.T, X.T @ dscores, dscores.sum(0), -A.sum(0)[:, None] * dV


def draw_inputs(draw):
    shapes = {"X": (6, 4), "W": (4, 3), "b": 3, "centers": (3, 4)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}


forward = Function(run_vlad_forward, ["out"], cache="cache")
backward = Function(run_vlad_backward, ["dX", "dW", "db", "dcenters"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("centers", "Cluster center gradient", 25, backward, draw_inputs, ["dcenters"]),
    Part("weights", "Soft assignment gradients", 30, backward, draw_inputs, ["dW", "db"]),
    Part("descriptors", "Descriptor gradient", 20, backward, draw_inputs, ["dX"]),
]
assignment = Assignment("netvlad_pooling", parts)
