import numpy as np


def compute_loss(C, sigma, W, b, X, Y):
    n = X.shape[0]

    # Expand |x - c|^2 as |x|^2 - 2 x.c + |c|^2.
    x_squared = np.sum(X * X, axis=1, keepdims=True)
    c_squared = np.sum(C * C, axis=1)
    squared_distances = x_squared - 2 * X.dot(C.T) + c_squared
    precision = 1.0 / sigma**2
    activations = np.exp(-0.5 * precision * squared_distances)
    residuals = activations.dot(W) + b - Y
    cost = 0.5 * np.sum(residuals**2) / n

    grad_W = activations.T.dot(residuals) / n
    grad_b = residuals.mean(axis=0)
    grad_activations = residuals.dot(W.T) / n
    coefficients = grad_activations * activations * precision
    grad_C = coefficients.T.dot(X) - coefficients.sum(axis=0).reshape(-1, 1) * C
    grad_sigma = (coefficients * squared_distances).sum(axis=0) / sigma
    return cost, grad_C, grad_sigma, grad_W, grad_b
