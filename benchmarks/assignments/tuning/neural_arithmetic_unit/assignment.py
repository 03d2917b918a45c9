"""A neural arithmetic logic unit (NALU), which gates between addition and multiplication."""

import numpy as np

from grader import Assignment, Function, Part


def apply_nalu(x, W_hat, M_hat, G, eps):
    """Return y and a cache. x is (N, D), and W_hat, M_hat and G are (D, M).

    W = tanh(W_hat) * sigmoid(M_hat), g = sigmoid(x @ G), and
    y = g * (x @ W) + (1 - g) * exp(log(abs(x) + eps) @ W).
    """
    t, s = np.tanh(W_hat), 1 / (1 + np.exp(-M_hat))
    W = t * s
    L = np.log(np.abs(x) + eps)
    a, m = x @ W, np.exp(L @ W)
    g = 1 / (1 + np.exp(-x @ G))
    return g * a + (1 - g) * m, (x, G, eps, t, s, W, L, a, m, g)


def backprop_nalu(dy, cache):
    """Return dx, dW_hat, dM_hat and dG."""
    x, G, eps, t, s, W, L, a, m, g = cache
    da, dlog_m = dy * g, dy * (1 - g) * m
    dz = dy * (a - m) * g * (1 - g)
    dW = x.T @ da + L.T @ dlog_m
    dx = da @ W.T + dz @ G.T + dlog_m @ W.T * np.sign(x) / (np.abs(x) + eps)
    return dx, dW * s * (1 - t**2), dW * W * (1 - s), x.T @ dz


def draw_inputs(draw):
    weights = {name: draw.normal((4, 3)) * 0.7 for name in ("W_hat", "M_hat", "G")}
    return weights | {"x": draw.signed(0.3, 2, (5, 4)), "eps": 0.01}


forward = Function(apply_nalu, ["y"], cache="cache")
backward = Function(backprop_nalu, ["dx", "dW_hat", "dM_hat", "dG"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("gate", "Gate gradient", 20, backward, draw_inputs, ["dG"]),
    Part("weights", "Weight gradients", 30, backward, draw_inputs, ["dW_hat", "dM_hat"]),
    Part("input", "Input gradient", 25, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("neural_arithmetic_unit", parts)
