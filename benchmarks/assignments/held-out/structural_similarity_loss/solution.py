import numpy as np


def compute_patch_ssim(x, y, c1, c2):
    n = x.size
    mu_x, mu_y = x.mean(), y.mean()
    cov = np.mean((x - mu_x) * (y - mu_y))
    n1 = 2 * mu_x * mu_y + c1
    n2 = 2 * cov + c2
    d1 = mu_x**2 + mu_y**2 + c1
    d2 = x.var() + y.var() + c2
    numerator, denominator = n1 * n2, d1 * d2
    dnumerator = 2 * mu_y / n * n2 + n1 * 2 * (y - mu_y) / n
    ddenominator = 2 * mu_x / n * d2 + d1 * 2 * (x - mu_x) / n
    grad = (dnumerator * denominator - numerator * ddenominator) / denominator**2
    return numerator / denominator, grad


def compute_ssim_loss(W, b, Z, Y, c1, c2):
    recon = 1 / (1 + np.exp(-(Z @ W + b)))
    drecon = np.zeros_like(recon)
    loss = 1.0
    for i in range(len(Y)):
        value, grad = compute_patch_ssim(recon[i], Y[i], c1, c2)
        loss -= value / len(Y)
        drecon[i] = -grad / len(Y)
    dlogits = drecon * recon * (1 - recon)
    return loss, Z.T @ dlogits, dlogits.sum(axis=0)
