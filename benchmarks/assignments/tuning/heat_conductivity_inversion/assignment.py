"""Estimate the conductivity of a rod with the adjoint of an explicit heat solver."""

import numpy as np

from grader import Assignment, Function, Part


def compute_misfit(log_k, u0, observed, dt, step_count):
    """Return the misfit, dlog_k and du0. u0 has N cells, and log_k has N - 1 interfaces.

    In each step, flux = exp(log_k) * (u[1:] - u[:-1]); then cell i gains dt * flux[i] and cell
    i + 1 loses it. The misfit is sum((u - observed)**2) / 2 after step_count steps.
    """
    k = np.exp(log_k)
    u, slopes = u0, []
    for _ in range(step_count):
        slopes.append(np.diff(u))
        u = u + dt * np.diff(k * slopes[-1], prepend=0, append=0)
    du, dk = u - observed, np.zeros_like(k)
    for slope in reversed(slopes):
        dflux = -dt * np.diff(du)
        dk += dflux * slope
        du = du - np.diff(k * dflux, prepend=0, append=0)
    return np.sum((u - observed) ** 2) / 2, dk * k, du


def draw_inputs(draw):
    return {
        "log_k": draw.uniform(-0.7, 0.7, 5),
        "u0": draw.normal(6),
        "observed": draw.normal(6) / 2,
        "dt": 0.15,
        "step_count": 3,
    }


misfit = Function(compute_misfit, ["misfit", "dlog_k", "du0"], ["log_k", "u0"])
parts = [
    Part("solver", "Forward solver", 30, misfit, draw_inputs, ["misfit"]),
    Part("adjoint", "Adjoint state", 30, misfit, draw_inputs, ["du0"]),
    Part("conductivity", "Conductivity gradient", 40, misfit, draw_inputs, ["dlog_k"]),
]
assignment = Assignment("heat_conductivity_inversion", parts)
