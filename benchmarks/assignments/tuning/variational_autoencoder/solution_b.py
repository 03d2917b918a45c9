import numpy as np


def compute_kl(m, sigma):
    value = np.sum((m * m + sigma * sigma) / 2 - np.log(sigma) - 0.5)
    return value, m, sigma - 1 / sigma


def compute_negative_elbo(W_mu, W_logvar, W_dec, b_dec, X, noise, beta):
    params = {"mu": W_mu, "logvar": W_logvar, "dec": W_dec, "bias": b_dec}
    grads = {key: np.zeros(value.shape) for key, value in params.items()}
    elbo = 0
    for image, eps in zip(X, noise, strict=True):
        m = W_mu.T @ image
        sigma = np.exp(0.5 * (W_logvar.T @ image))
        code = m + sigma * eps
        p = 1 / (1 + np.exp(-(W_dec.T @ code) - b_dec))
        kl, kl_m, kl_sigma = compute_kl(m, sigma)
        elbo += np.log(np.where(image == 1, p, 1 - p)).sum() - beta * kl

        grads["bias"] += p - image
        grads["dec"] += np.outer(code, p - image)
        g_code = W_dec @ (p - image)
        g_sigma = g_code * eps + beta * kl_sigma
        grads["mu"] += np.outer(image, g_code + beta * kl_m)
        grads["logvar"] += np.outer(image, 0.5 * sigma * g_sigma)
    for key in grads:
        grads[key] /= len(X)
    return -elbo / len(X), grads["mu"], grads["logvar"], grads["dec"], grads["bias"]
