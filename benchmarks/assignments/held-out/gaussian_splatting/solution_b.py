import numpy as np


def run_splat_forward(means, log_sigma, colors, pixels, background):
    var = np.exp(log_sigma)[:, None] ** 2
    dx = means[:, [0]] - pixels[:, 0]
    dy = means[:, [1]] - pixels[:, 1]
    gauss = np.exp(-(dx**2 + dy**2) / (2 * var))
    num = gauss.T @ colors
    den = gauss.sum(axis=0) + background
    return num / den.reshape(-1, 1), (var, dx, dy, gauss, num, den, colors)


def run_splat_backward(dimage, cache):
    var, dx, dy, gauss, num, den, colors = cache
    g_num = dimage / den.reshape(-1, 1)
    g_den = -(dimage * num).sum(axis=1) / den**2
    g_colors = gauss @ g_num
    g_gauss = colors @ g_num.T + g_den
    g_exponent = g_gauss * gauss
    g_x = -(g_exponent * dx / var).sum(axis=1)
    g_y = -(g_exponent * dy / var).sum(axis=1)
    g_var = (g_exponent * (dx**2 + dy**2) / (2 * var**2)).sum(axis=1)
    return np.stack([g_x, g_y], axis=1), 2 * var.ravel() * g_var, g_colors
