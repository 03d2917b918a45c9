import numpy as np


def compute_factor_loss(loadings, mean, log_psi, X):
    n, p = X.shape
    sigma = loadings.dot(loadings.T) + np.eye(p) * np.exp(log_psi)
    sigma_inv = np.linalg.inv(sigma)
    centered = X - mean
    scatter = centered.T.dot(centered) / n

    log_det = np.log(np.linalg.det(sigma))
    loss = 0.5 * p * np.log(2 * np.pi) + 0.5 * log_det + 0.5 * np.trace(sigma_inv.dot(scatter))

    M = sigma_inv.dot(sigma - scatter).dot(sigma_inv)
    grad_loadings = M.dot(loadings)
    grad_mean = sigma_inv.dot(mean - X.mean(axis=0))
    grad_log_psi = 0.5 * M.diagonal() * np.exp(log_psi)
    return loss, grad_loadings, grad_mean, grad_log_psi
