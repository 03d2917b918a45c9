"""The forward and backward passes of per-channel energy normalization of a spectrogram."""

import numpy as np

from grader import Assignment, Function, Part


def run_forward(E, alpha, delta, r, s):
    """Return out and a cache. E is (frames, bands); alpha, delta and r have one value per band.

    M[0] = E[0] and M[t] = (1 - s) * M[t - 1] + s * E[t].
    out = (E / M**alpha + delta)**r - delta**r.
    """
    M = E.copy()
    for t in range(1, len(E)):
        M[t] = (1 - s) * M[t - 1] + s * E[t]
    G = E / M**alpha
    return (G + delta) ** r - delta**r, (M, G, alpha, delta, r, s)


def run_backward(dout, cache):
    """Return dE, dalpha, ddelta and dr."""
    M, G, alpha, delta, r, s = cache
    B = G + delta
    dG = dout * r * B ** (r - 1)
    ddelta = np.sum(dG - dout * r * delta ** (r - 1), axis=0)
    dr = np.sum(dout * (B**r * np.log(B) - delta**r * np.log(delta)), axis=0)
    dM = -alpha * dG * G / M
    for t in range(len(M) - 1, 0, -1):
        dM[t - 1] += (1 - s) * dM[t]
    dE = dG / M**alpha + np.vstack([dM[:1], s * dM[1:]])
    return dE, -np.sum(dG * G * np.log(M), axis=0), ddelta, dr


def draw_inputs(draw):
    return {
        "E": draw.uniform(0.2, 4, (6, 4)),
        "alpha": draw.uniform(0.5, 0.95, 4),
        "delta": draw.uniform(0.5, 2.5, 4),
        "r": draw.uniform(0.3, 0.7, 4),
        "s": 0.3,
    }


forward = Function(run_forward, ["out"], cache="cache")
backward = Function(run_backward, ["dE", "dalpha", "ddelta", "dr"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("compression", "Compression gradients", 25, backward, draw_inputs, ["ddelta", "dr"]),
    Part("gain", "Gain exponent gradient", 20, backward, draw_inputs, ["dalpha"]),
    Part("input", "Energy gradient", 30, backward, draw_inputs, ["dE"]),
]
assignment = Assignment("per_channel_energy_normalization", parts)
