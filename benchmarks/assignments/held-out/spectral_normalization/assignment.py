"""A dense layer whose weights are divided by a power-iteration estimate of their spectral norm."""

import numpy as np

from grader import Assignment, Function, Part


def run_spectral_forward(x, W, b, u):
    """Return out and a cache. x is (N, D), W is (D, M), and the constant vector u is (M,).

    v = W @ u / |W @ u|, sigma = |W.T @ v| and out = x @ W / sigma + b.
    """
    p = W @ u
    v = p / np.linalg.norm(p)
    q = W.T @ v
    sigma = np.linalg.norm(q)
    return x @ W / sigma + b, (x, W, u, p, v, q, sigma)


def run_spectral_backward(dout, cache):
    """Return dx, dW and db. dW includes the dependence of v on W."""
    x, W, u, p, v, q, sigma = cache
    G = x.T @ dout
    dq = -np.sum(G * W) * q / sigma**3
    dv = W @ dq
    dp = (dv - v * (v @ dv)) / np.linalg.norm(p)
    return dout @ W.T / sigma, G / sigma + np.outer(v, dq) + np.outer(dp, u), dout.sum(0)


def draw_inputs(draw):
    shapes = {"x": (5, 4), "W": (4, 3), "b": 3, "u": 3}
    return {name: draw.normal(shape) for name, shape in shapes.items()}


forward = Function(run_spectral_forward, ["out"], cache="cache")
backward = Function(run_spectral_backward, ["dx", "dW", "db"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("input", "Input and bias gradients", 25, backward, draw_inputs, ["dx", "db"]),
    Part("weights", "Weight gradient", 50, backward, draw_inputs, ["dW"]),
]
assignment = Assignment("spectral_normalization", parts)
