"""Unrolled iterative soft thresholding with weights shared between iterations."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(x, We, S, theta, step_count):
    """Return out and a cache. theta has one positive threshold for each code unit.

    Starting from z = 0, repeat z = shrink(x @ We + z @ S) step_count times, where
    shrink(u) = sign(u) * max(|u| - theta, 0). out is the last z.
    """
    drive = x @ We
    codes = [np.zeros_like(drive)]
    for _ in range(step_count):
        u = drive + codes[-1] @ S
        codes.append(np.sign(u) * np.maximum(np.abs(u) - theta, 0))
    return codes[-1], (x, We, S, codes)


def run_backward(dout, cache):
    """Return dx, dWe, dS and dtheta."""
    x, We, S, codes = cache
    dz, ddrive, dS, dtheta = dout, np.zeros_like(dout), np.zeros_like(S), np.zeros(len(S))
    for t in range(len(codes) - 1, 0, -1):
        du = dz * (codes[t] != 0)
        dtheta -= np.sum(du * np.sign(codes[t]), axis=0)
        dS += codes[t - 1].T @ du
        ddrive += du
        dz = du @ S.T
    return ddrive @ We.T, x.T @ ddrive, dS, dtheta


def draw_inputs(draw):
    shapes = {"x": (6, 4), "We": (4, 5), "S": (5, 5)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {"theta": draw.uniform(0.1, 0.4, 5), "step_count": 3}


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dx", "dWe", "dS", "dtheta"], forward=forward)
parts = [
    Part("forward", "Forward pass", 28, forward, draw_inputs),
    Part("input", "Gradients: input", 24, backward, draw_inputs, ["dx"]),
    Part("weights", "Gradients: weights", 24, backward, draw_inputs, ["dWe", "dS"]),
    Part("threshold", "Gradients: threshold", 24, backward, draw_inputs, ["dtheta"]),
]
assignment = Assignment("learned_ista", parts)
