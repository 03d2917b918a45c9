"""Instance normalization with a scale and shift predicted from a style vector."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, style, Wg, Wb, eps):
    """Return out and a cache. x is (N, C, T), and style is (N, S).

    x_hat is x normalized over T, with the biased variance and eps inside the square root.
    out = exp(style @ Wg) * x_hat + style @ Wb, broadcast over T.
    """
    std = np.sqrt(x.var(2, keepdims=True) + eps)
    x_hat = (x - x.mean(2, keepdims=True)) / std
    gamma = np.exp(style @ Wg)
    return gamma[:, :, None] * x_hat + (style @ Wb)[:, :, None], (x_hat, std, gamma, style, Wg, Wb)


def run_backward(dout, cache):
    """Return dx, dstyle, dWg and dWb."""
    x_hat, std, gamma, style, Wg, Wb = cache
    dbeta = dout.sum(2)
    da = np.sum(dout * x_hat, axis=2) * gamma
    g = dout * gamma[:, :, None]
    dx = (g - g.mean(2, keepdims=True) - x_hat * np.mean(g * x_hat, axis=2, keepdims=True)) / std
    return dx, da @ Wg.T + dbeta @ Wb.T, style.T @ da, style.T @ dbeta


def draw_inputs(draw):
    shapes = {"x": (3, 4, 6), "style": (3, 5), "Wg": (5, 4), "Wb": (5, 4)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {"eps": 1e-5}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dx", "dstyle", "dWg", "dWb"], forward=forward)
parts = [
    Part("forward", "Forward pass", 28, forward, draw_inputs),
    Part("input", "Gradients: input", 24, backward, draw_inputs, ["dx"]),
    Part("conditioning", "Gradients: conditioning", 24, backward, draw_inputs, ["dstyle"]),
    Part("weights", "Gradients: weights", 24, backward, draw_inputs, ["dWg", "dWb"]),
]
assignment = Assignment("adaptive_instance_normalization", parts)
