import numpy as np


def compute_garch_loss(w, omega, alpha, beta, X, y, h0):
    steps = np.arange(len(y))
    error = X @ w - y
    squared = error**2
    # The unrolled recursion is sigma2 = L @ drive.
    L = np.tril(beta ** np.abs(steps[:, None] - steps[None, :]))
    drive = np.concatenate([[h0], omega + alpha * squared[:-1]])
    sigma2 = L @ drive
    J = 0.5 * np.mean(np.log(sigma2) + squared / sigma2)

    d_sigma2 = 0.5 * (sigma2 - squared) / sigma2**2 / y.size
    d_drive = (L.T @ d_sigma2)[1:]
    d_squared = 0.5 / sigma2 / y.size + alpha * np.append(d_drive, 0)
    d_w = 2 * (d_squared * error) @ X
    d_omega = np.sum(d_drive)
    d_alpha = np.sum(d_drive * squared[:-1])
    d_beta = np.sum(d_drive * sigma2[:-1])
    return J, d_w, d_omega, d_alpha, d_beta
