"""The forward and backward passes of causal linear attention with exponential decay."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(Q, K, V, decay):
    """Return out and a cache. The feature map is phi(x) = x + 1 for x > 0, and exp(x) otherwise.

    out[t] is the weighted mean of V[s] over s <= t, with weights proportional to
    decay**(t - s) * phi(Q[t]) @ phi(K[s]).
    """
    FQ, FK = np.where(Q > 0, Q + 1, np.exp(Q)), np.where(K > 0, K + 1, np.exp(K))
    steps = np.arange(len(Q))
    D = np.tril(decay ** np.abs(steps[:, None] - steps))
    S = FQ @ FK.T * D
    Z = S.sum(axis=1, keepdims=True)
    out = S @ V / Z
    return out, (FQ, FK, V, D, S, Z, out)


def run_backward(dout, cache):
    """Return dQ, dK and dV."""
    FQ, FK, V, D, S, Z, out = cache
    dS = (dout @ V.T - np.sum(dout * out, axis=1, keepdims=True)) / Z * D
    return dS @ FK * np.minimum(FQ, 1), dS.T @ FQ * np.minimum(FK, 1), (S / Z).T @ dout


def draw_inputs(draw):
    shapes = {"Q": (5, 3), "K": (5, 3), "V": (5, 4)}
    return {name: draw.normal(shape) for name, shape in shapes.items()} | {"decay": 0.8}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dQ", "dK", "dV"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("values", "Value gradient", 25, backward, draw_inputs, ["dV"]),
    Part("scores", "Query and key gradients", 45, backward, draw_inputs, ["dQ", "dK"]),
]
assignment = Assignment("causal_linear_attention", parts)
