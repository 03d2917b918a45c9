import numpy as np


def compute_factor_loss(loadings, mean, log_psi, X):
    """Use the posterior of the factors, which requires only a K x K inverse."""
    dimension, factor_count = loadings.shape
    tau = np.exp(-log_psi)
    scaled = tau[:, None] * loadings
    V = np.linalg.inv(np.eye(factor_count) + loadings.T @ scaled)
    log_det = log_psi.sum() - np.log(np.linalg.det(V))

    total = 0.0
    dL = np.zeros_like(loadings)
    dmu = np.zeros(dimension)
    dpsi = np.zeros(dimension)
    for x in X:
        z = V @ scaled.T @ (x - mean)
        error = x - mean - loadings @ z
        total += 0.5 * (tau @ error**2 + z @ z + log_det + dimension * np.log(2 * np.pi))
        dmu -= tau * error
        dL += scaled @ V - np.outer(tau * error, z)
        expected_square = error**2 + np.sum(loadings @ V * loadings, axis=1)
        dpsi += 0.5 * (1 - tau * expected_square)
    n = len(X)
    return total / n, dL / n, dmu / n, dpsi / n
