import numpy as np


def compute_denoising_loss(image, sigma_space, sigma_range, clean):
    pixels = image.flatten()
    n = len(pixels)
    row, col = np.divmod(np.arange(n), image.shape[1])
    spatial = np.subtract.outer(row, row) ** 2 + np.subtract.outer(col, col) ** 2
    delta = np.subtract.outer(pixels, pixels)
    alpha = 1 / (2 * sigma_space**2)
    beta = 1 / (2 * sigma_range**2)
    kernel = np.exp(-(alpha * spatial + beta * delta**2))
    numerator = kernel.dot(pixels)
    denominator = kernel.sum(axis=1)
    residual = numerator / denominator - clean.flatten()
    loss = residual.dot(residual) / n

    # Quotient rule.
    dnumerator = 2 / n * residual / denominator
    ddenominator = -dnumerator * numerator / denominator
    dkernel = np.outer(dnumerator, pixels) + ddenominator[:, np.newaxis]
    dexponent = dkernel * kernel
    dalpha = -np.sum(dexponent * spatial)
    dbeta = -np.sum(dexponent * delta**2)
    dpixels = kernel.dot(dnumerator)
    dpixels -= 2 * beta * np.sum((dexponent + dexponent.T) * delta, axis=1)
    dsigma_space = dalpha * (-2 * alpha / sigma_space)
    dsigma_range = dbeta * (-2 * beta / sigma_range)
    return loss, dpixels.reshape(image.shape), dsigma_space, dsigma_range
