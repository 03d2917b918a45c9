"""Monotonic text-to-frame alignment with a moving Gaussian window."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(H, W, memory):
    """Return context and a cache. H has a row per decoder step, and memory a row per token.

    The three columns of exp(H @ W) are weight, sharpness and step, and position = cumsum(step).
    context[t] is the sum over token indices u, from 0, of
    weight[t] * exp(-sharpness[t] * (position[t] - u)**2) * memory[u].
    """
    P = np.exp(H @ W)
    offset = np.cumsum(P[:, 2])[:, None] - np.arange(len(memory))
    window = P[:, :1] * np.exp(-P[:, 1:2] * offset**2)
    return window @ memory, (H, W, memory, P, offset, window)


def run_backward(dcontext, cache):
    """Return dH, dW and dmemory."""
    H, W, memory, P, offset, window = cache
    G = dcontext @ memory.T * window
    dsharpness = -np.sum(G * offset**2, axis=1)
    dposition = -2 * P[:, 1] * np.sum(G * offset, axis=1)
    dstep = np.cumsum(dposition[::-1])[::-1]
    dZ = np.column_stack([G.sum(axis=1), dsharpness * P[:, 1], dstep * P[:, 2]])
    return dZ @ W.T, H.T @ dZ, window.T @ dcontext


def draw_inputs(draw):
    return {
        "H": draw.normal((5, 4)),
        "W": draw.normal((4, 3)) * 0.25,
        "memory": draw.normal((7, 2)),
    }


forward = Function(run_forward, ["context"], cache="cache")
backward = Function(run_backward, ["dH", "dW", "dmemory"], forward=forward)
parts = [
    Part("forward", "Context vectors", 30, forward, draw_inputs),
    Part("memory", "Memory gradient", 20, backward, draw_inputs, ["dmemory"]),
    Part("window", "Window gradients", 50, backward, draw_inputs, ["dH", "dW"]),
]
assignment = Assignment("gaussian_window_alignment", parts)
