"""The forward and backward passes of a gated, dilated causal convolution for waveforms."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, Wf, Wg, Wo, dilation):
    """Return out and a cache. x is (time, channels), and is zero before step 0.

    f[t] = tanh(x[t - dilation] @ Wf[0] + x[t] @ Wf[1]), and g is the same with Wg and a sigmoid.
    out = x + (f * g) @ Wo.
    """
    past = np.pad(x, ((dilation, 0), (0, 0)))[: len(x)]
    f = np.tanh(past @ Wf[0] + x @ Wf[1])
    g = 1 / (1 + np.exp(-(past @ Wg[0] + x @ Wg[1])))
    return x + (f * g) @ Wo, (x, past, f, g, Wf, Wg, Wo, dilation)


def run_backward(dout, cache):
    """Return dx, dWf, dWg and dWo."""
    x, past, f, g, Wf, Wg, Wo, dilation = cache
    dz = dout @ Wo.T
    df, dg = dz * g * (1 - f**2), dz * f * g * (1 - g)
    dx = dout + df @ Wf[1].T + dg @ Wg[1].T
    dx[:-dilation] += (df @ Wf[0].T + dg @ Wg[0].T)[dilation:]
    dWf, dWg = np.stack([past.T @ df, x.T @ df]), np.stack([past.T @ dg, x.T @ dg])
    return dx, dWf, dWg, (f * g).T @ dout


def draw_inputs(draw):
    shapes = {"x": (7, 3), "Wf": (2, 3, 4), "Wg": (2, 3, 4), "Wo": (4, 3)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()} | {"dilation": 2}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dx", "dWf", "dWg", "dWo"], forward=forward)
parts = [
    Part("forward", "Forward pass", 30, forward, draw_inputs),
    Part("weights", "Weight gradients", 40, backward, draw_inputs, ["dWf", "dWg", "dWo"]),
    Part("input", "Input gradient", 30, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("dilated_causal_convolution", parts)
