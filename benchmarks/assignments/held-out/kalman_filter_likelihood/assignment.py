"""Backpropagation through a scalar Kalman filter to its dynamics and noise variances."""

import numpy as np

from grader import Assignment, Function, Part


def compute_filter_loss(a, q, r, y):
    """Return loss, da, dq and dr. The filter starts with the mean m = 0 and the variance p = 1.

    Each step predicts m = a * m and p = a**2 * p + q, sets e = y[t] - m and s = p + r, adds
    (log(s) + e**2 / s) / 2 to the loss, and updates m = m + p / s * e and p = p * r / s.
    """
    m, p, loss, steps = 0.0, 1.0, 0.0, []
    for observation in y:
        prior = a**2 * p + q
        e, s = observation - a * m, prior + r
        steps.append((m, p, prior, e, s))
        loss += (np.log(s) + e**2 / s) / 2
        m, p = a * m + prior / s * e, prior * r / s
    da = dq = dr = dm = dp = 0.0
    for m, p, prior, e, s in reversed(steps):
        ds = (1 / s - e**2 / s**2) / 2 - prior * (dm * e + dp * r) / s**2
        dprior = ds + (dm * e + dp * r) / s
        dmean = dm - (e + dm * prior) / s
        da += dmean * m + 2 * a * p * dprior
        dq += dprior
        dr += ds + dp * prior / s
        dm, dp = a * dmean, a**2 * dprior
    return loss, da, dq, dr


def draw_inputs(draw):
    a, q, r = (float(value) for value in draw.uniform(0.3, 0.9, 3))
    return {"a": a, "q": q, "r": r, "y": draw.normal(6) * 1.5}


loss = Function(compute_filter_loss, ["loss", "da", "dq", "dr"], ["a", "q", "r"])
parts = [
    Part("loss", "Innovation likelihood", 30, loss, draw_inputs, ["loss"]),
    Part("dynamics", "Dynamics gradient", 30, loss, draw_inputs, ["da"]),
    Part("noise", "Noise variance gradients", 40, loss, draw_inputs, ["dq", "dr"]),
]
assignment = Assignment("kalman_filter_likelihood", parts)
