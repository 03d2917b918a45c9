import numpy as np


def align_sequences(x, y, gamma):
    n, m = len(x), len(y)
    dist = np.sum(x**2, axis=1)[:, None] + np.sum(y**2, axis=1) - 2 * x @ y.T
    kernel = np.exp(-dist / gamma)
    alpha = np.zeros((n + 1, m + 1))
    alpha[0, 0] = 1
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            incoming = alpha[i - 1, j - 1] + alpha[i - 1, j] + alpha[i, j - 1]
            alpha[i, j] = kernel[i - 1, j - 1] * incoming
    return -gamma * np.log(alpha[n, m]), (x, y, kernel, alpha)


def backprop_alignment(ddistance, cache):
    x, y, kernel, alpha = cache
    n, m = kernel.shape
    beta = np.zeros((n + 1, m + 1))
    beta[n, m] = 1
    for i in range(n - 1, -1, -1):
        for j in range(m - 1, -1, -1):
            beta[i, j] = kernel[i, j] * (beta[i + 1, j + 1] + beta[i + 1, j] + beta[i, j + 1])
    posterior = alpha[1:, 1:] * beta[:n, :m] / (kernel * alpha[n, m])
    ddist = ddistance * posterior
    dx = 2 * (x * ddist.sum(axis=1)[:, None] - ddist @ y)
    dy = 2 * (y * ddist.sum(axis=0)[:, None] - ddist.T @ x)
    return dx, dy
