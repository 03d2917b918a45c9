import numpy as np


def build_hamiltonian(grid, potential):
    n = len(grid)
    dx = grid[1] - grid[0]
    laplacian = (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n)) / dx**2
    return -0.5 * laplacian + np.diag(potential)


def compute_rayleigh_quotient(amplitudes, centers, log_widths, grid, potential):
    H = build_hamiltonian(grid, potential)
    variance = np.exp(2 * log_widths)[:, None]
    displacement = grid[None, :] - centers[:, None]
    orbitals = np.exp(-0.5 * displacement**2 / variance)
    wave = amplitudes @ orbitals
    length = np.linalg.norm(wave)
    unit = wave / length
    E = unit @ H @ unit

    d_unit = 2 * H @ unit
    d_wave = (d_unit - unit * (unit @ d_unit)) / length
    d_amplitudes = orbitals @ d_wave
    d_centers = amplitudes * ((orbitals * displacement / variance) @ d_wave)
    d_log_widths = amplitudes * ((orbitals * displacement**2 / variance) @ d_wave)
    return E, d_amplitudes, d_centers, d_log_widths
