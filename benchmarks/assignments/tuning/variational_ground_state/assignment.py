"""Minimize the energy of a Gaussian expansion of a wave function on a grid."""

import numpy as np

from grader import Assignment, Function, Part


def compute_rayleigh_quotient(amplitudes, centers, log_widths, grid, potential):
    """Return the energy, damplitudes, dcenters and dlog_widths. grid has a uniform spacing h.

    psi is the sum over k of amplitudes[k] * exp(-((grid - centers[k]) / widths[k])**2 / 2).
    The energy is psi @ H @ psi / (psi @ psi), where, with psi = 0 outside the grid,
    (H @ psi)[i] = (2 * psi[i] - psi[i - 1] - psi[i + 1]) / (2 * h**2) + potential[i] * psi[i].
    """
    widths = np.exp(log_widths)
    Z = (grid[:, None] - centers) / widths
    basis = np.exp(-(Z**2) / 2)
    psi = basis @ amplitudes
    H_psi = potential * psi - np.diff(np.pad(psi, 1), 2) / (2 * (grid[1] - grid[0]) ** 2)
    energy = psi @ H_psi / (psi @ psi)
    dpsi = 2 * (H_psi - energy * psi) / (psi @ psi)
    G = np.outer(dpsi, amplitudes) * basis * Z
    return energy, dpsi @ basis, G.sum(0) / widths, np.sum(G * Z, axis=0)


def draw_inputs(draw):
    grid = np.linspace(-2.8, 2.8, 9)
    return {
        "amplitudes": draw.uniform(0.3, 1.5, 3),
        "centers": draw.uniform(-1.5, 1.5, 3),
        "log_widths": draw.uniform(-0.5, 0.3, 3),
        "grid": grid,
        "potential": grid**2 / 2 + draw.normal(9) * 0.3,
    }


outputs = ["energy", "damplitudes", "dcenters", "dlog_widths"]
energy = Function(compute_rayleigh_quotient, outputs, ["amplitudes", "centers", "log_widths"])
parts = [
    Part("energy", "Energy", 30, energy, draw_inputs, ["energy"]),
    Part("amplitudes", "Amplitude gradient", 30, energy, draw_inputs, ["damplitudes"]),
    Part("basis", "Basis gradients", 40, energy, draw_inputs, ["dcenters", "dlog_widths"]),
]
assignment = Assignment("variational_ground_state", parts)
