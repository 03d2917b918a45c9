import numpy as np


def compute_rayleigh_quotient(amplitudes, centers, log_widths, grid, potential):
    h = (grid[-1] - grid[0]) / (len(grid) - 1)
    sigma = np.exp(log_widths)
    K = len(amplitudes)
    gaussians = [np.exp(-((grid - centers[k]) ** 2) / (2 * sigma[k] ** 2)) for k in range(K)]
    f = sum(amplitudes[k] * gaussians[k] for k in range(K))
    padded = np.concatenate([[0.0], f, [0.0]])
    slope = (padded[1:] - padded[:-1]) / h
    numerator = 0.5 * np.sum(slope**2) + np.sum(potential * f**2)
    denominator = np.sum(f**2)

    g_numerator = (slope[:-1] - slope[1:]) / h + 2 * potential * f
    g_f = (g_numerator * denominator - numerator * 2 * f) / denominator**2
    g_a, g_c, g_w = np.zeros(K), np.zeros(K), np.zeros(K)
    for k in range(K):
        overlap = g_f * gaussians[k]
        x = grid - centers[k]
        g_a[k] = np.sum(overlap)
        g_c[k] = amplitudes[k] * np.sum(overlap * x) / sigma[k] ** 2
        g_w[k] = amplitudes[k] * np.sum(overlap * x * x) / sigma[k] ** 2
    return numerator / denominator, g_a, g_c, g_w
