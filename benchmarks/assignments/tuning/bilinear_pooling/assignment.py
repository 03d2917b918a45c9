"""Bilinear pooling of two feature maps with power and L2 normalization."""

import numpy as np

from grader import Assignment, Function, Part


def run_pooling_forward(x, Wa, Wb, eps):
    """Return out with shape (N, P * Q), and a cache. x is (N, L, D), Wa (D, P) and Wb (D, Q).

    For each example, M = sigmoid(x[n] @ Wa).T @ sigmoid(x[n] @ Wb) / L, and s is sqrt(M + eps)
    flattened in row-major order. out[n] is s divided by its Euclidean norm.
    """
    A, B = 1 / (1 + np.exp(-x @ Wa)), 1 / (1 + np.exp(-x @ Wb))
    M = A.transpose(0, 2, 1) @ B / x.shape[1]
    s = np.sqrt(M + eps).reshape(len(x), -1)
    norm = np.linalg.norm(s, axis=1, keepdims=True)
    return s / norm, (x, Wa, Wb, A, B, s, norm)


def run_pooling_backward(dout, cache):
    """Return dx, dWa and dWb."""
    x, Wa, Wb, A, B, s, norm = cache
    ds = dout / norm - s * np.sum(dout * s, axis=1, keepdims=True) / norm**3
    dM = (ds / (2 * s)).reshape(len(x), Wa.shape[1], Wb.shape[1]) / x.shape[1]
    dZa = (B @ dM.transpose(0, 2, 1)) * A * (1 - A)
    dZb = (A @ dM) * B * (1 - B)
    dx = dZa @ Wa.T + dZb @ Wb.T
    return dx, np.einsum("nld,nlp->dp", x, dZa), np.einsum("nld,nlq->dq", x, dZb)


def draw_inputs(draw):
    shapes = {"x": (2, 6, 5), "Wa": (5, 3), "Wb": (5, 4)}
    return {name: draw.normal(shape) for name, shape in shapes.items()} | {"eps": 1e-3}


forward = Function(run_pooling_forward, ["out"], cache="cache")
backward = Function(run_pooling_backward, ["dx", "dWa", "dWb"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("weights", "Weight gradients", 45, backward, draw_inputs, ["dWa", "dWb"]),
    Part("input", "Input gradient", 25, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("bilinear_pooling", parts)
