"""Soft dynamic time warping as a differentiable alignment layer."""

import numpy as np

from grader import Assignment, Function, Part


def align_sequences(x, y, gamma):
    """Return the scalar distance and a cache. x is (N, D), and y is (M, D).

    R[0, 0] = 0, and the rest of row 0 and column 0 is infinite. For i and j from 1,
    R[i, j] = |x[i - 1] - y[j - 1]|**2 + softmin(R[i - 1, j - 1], R[i - 1, j], R[i, j - 1]),
    where softmin(r) = -gamma * log(sum(exp(-r / gamma))). The distance is R[N, M].
    """
    offsets = x[:, None] - y
    costs = np.sum(offsets**2, axis=2)
    R = np.full((len(x) + 1, len(y) + 1), np.inf)
    R[0, 0] = 0
    transitions = np.zeros((*costs.shape, 3))
    for i, j in np.ndindex(costs.shape):
        logits = -np.array([R[i, j], R[i, j + 1], R[i + 1, j]]) / gamma
        normalizer = np.logaddexp.reduce(logits)
        transitions[i, j] = np.exp(logits - normalizer)
        R[i + 1, j + 1] = costs[i, j] - gamma * normalizer
    return R[-1, -1], (offsets, transitions)


def backprop_alignment(ddistance, cache):
    """Return dx and dy. ddistance is the scalar upstream gradient."""
    offsets, transitions = cache
    n, m, _ = offsets.shape
    dR = np.zeros((n + 1, m + 1))
    dR[n, m] = ddistance
    for i, j in reversed(list(np.ndindex(n, m))):
        dR[[i, i, i + 1], [j, j + 1, j]] += dR[i + 1, j + 1] * transitions[i, j]
    doffsets = 2 * dR[1:, 1:, None] * offsets
    return doffsets.sum(axis=1), -doffsets.sum(axis=0)


def draw_inputs(draw):
    return {"x": draw.normal((4, 2)) * 0.7, "y": draw.normal((3, 2)) * 0.7, "gamma": 0.8}


def draw_backward_inputs(draw):
    return draw_inputs(draw) | {"ddistance": 1.7}


forward = Function(align_sequences, ["distance"], cache="cache")
backward = Function(backprop_alignment, ["dx", "dy"], forward=forward)
parts = [
    Part("forward", "Forward recursion", 40, forward, draw_inputs),
    Part("backward", "Backward recursion", 60, backward, draw_backward_inputs),
]
assignment = Assignment("soft_dynamic_time_warping", parts)
