import numpy as np


def compute_causal_loss(W, U, v, epsilon, X, t, y):
    n = len(y)
    phi = np.tanh(X @ W)
    y0, y1 = phi @ U[0], phi @ U[1]
    y_hat = t * y1 + (1 - t) * y0
    g = 1 / (1 + np.exp(-phi @ v))
    covariate = t / g - (1 - t) / (1 - g)
    y_tilde = y_hat + epsilon * covariate
    outcome_loss = np.mean((y_hat - y) ** 2)
    targeted_loss = np.mean((y_tilde - y) ** 2)
    bce = -np.mean(t * np.log(g) + (1 - t) * np.log(1 - g))

    dy_tilde = 2 * (y_tilde - y) / n
    dy_hat = 2 * (y_hat - y) / n + dy_tilde
    depsilon = np.sum(dy_tilde * covariate)
    dg = epsilon * dy_tilde * (-t / g**2 - (1 - t) / (1 - g) ** 2)
    dlogit = dg * g * (1 - g) + (g - t) / n
    dheads = np.column_stack([(1 - t) * dy_hat, t * dy_hat])
    dU = dheads.T @ phi
    dv = phi.T @ dlogit
    dphi = dheads @ U + np.outer(dlogit, v)
    dW = X.T @ (dphi * (1 - phi**2))
    return outcome_loss + targeted_loss + bce, dW, dU, dv, depsilon
