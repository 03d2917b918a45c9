import numpy as np


def compute_cdf(z):
    return 1 / (1 + np.exp(-z))


def compute_pdf(z):
    return np.exp(-z) / (1 + np.exp(-z)) ** 2


def compute_codec_loss(E, D, log_scale, X, noise, tradeoff):
    N, dim = X.shape
    latent = X @ E + noise
    inv_scale = np.exp(-log_scale)
    hi = (latent + 0.5) * inv_scale
    lo = (latent - 0.5) * inv_scale
    mass = compute_cdf(hi) - compute_cdf(lo)
    rate = -np.sum(np.log2(mass)) / N
    x_hat = latent @ D
    distortion = np.sum((x_hat - X) ** 2) / (N * dim)

    dx_hat = tradeoff * 2 * (x_hat - X) / (N * dim)
    dD = latent.T @ dx_hat
    dmass = -np.log2(np.e) / mass / N
    dlatent = dx_hat @ D.T + dmass * (compute_pdf(hi) - compute_pdf(lo)) * inv_scale
    dE = X.T @ dlatent
    dlog_scale = np.sum(dmass * (lo * compute_pdf(lo) - hi * compute_pdf(hi)), axis=0)
    return rate + tradeoff * distortion, dE, dD, dlog_scale
