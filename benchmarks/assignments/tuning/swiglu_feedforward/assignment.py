"""The SwiGLU feed-forward sublayer of a transformer, on a batch of sequences."""

import numpy as np

from grader import Assignment, Function, Part


def run_swiglu_forward(x, W_gate, W_up, W_down, beta):
    """Return y and a cache. x is (N, T, D), W_gate and W_up are (D, F), and W_down is (F, D).

    y = (swish(x @ W_gate) * (x @ W_up)) @ W_down, where swish(a) = a * sigmoid(beta * a) and beta
    is a learned scalar.
    """
    a, u = x @ W_gate, x @ W_up
    s = 1 / (1 + np.exp(-beta * a))
    return (a * s * u) @ W_down, (x, W_gate, W_up, W_down, beta, a, u, s)


def run_swiglu_backward(dy, cache):
    """Return dx, dW_gate, dW_up, dW_down and dbeta."""
    x, W_gate, W_up, W_down, beta, a, u, s = cache
    dh = dy @ W_down.T
    du = dh * a * s
    da = dh * u * s * (1 + beta * a * (1 - s))
    dW_gate = np.einsum("ntd,ntf->df", x, da)
    dW_up = np.einsum("ntd,ntf->df", x, du)
    dW_down = np.einsum("ntf,ntd->fd", a * s * u, dy)
    dbeta = np.sum(dh * u * a**2 * s * (1 - s))
    return da @ W_gate.T + du @ W_up.T, dW_gate, dW_up, dW_down, dbeta


def draw_inputs(draw):
    shapes = {"x": (2, 3, 4), "W_gate": (4, 5), "W_up": (4, 5), "W_down": (5, 4)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()} | {"beta": 1.4}


forward = Function(run_swiglu_forward, ["y"], cache="cache")
outputs = ["dx", "dW_gate", "dW_up", "dW_down", "dbeta"]
backward = Function(run_swiglu_backward, outputs, forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("linear", "Up and down projections", 25, backward, draw_inputs, ["dW_up", "dW_down"]),
    Part("gate", "Gate gradients", 30, backward, draw_inputs, ["dW_gate", "dbeta"]),
    Part("input", "Input gradient", 20, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("swiglu_feedforward", parts)
