import numpy as np


def build_system(log_penalties, weights, X, y):
    W = np.diag(weights)
    A = X.T @ W @ X + np.diag(np.exp(log_penalties))
    return A, X.T @ W @ y


def fit_ridge(log_penalties, weights, X, y):
    A, rhs = build_system(log_penalties, weights, X, y)
    return np.linalg.inv(A) @ rhs


def compute_validation_loss(log_penalties, weights, X, y, X_val, y_val):
    A, rhs = build_system(log_penalties, weights, X, y)
    A_inv = np.linalg.inv(A)
    coef = A_inv @ rhs
    predictions = X_val @ coef
    mse = np.sum((y_val - predictions) ** 2) / len(y_val)

    d_predictions = -2 * (y_val - predictions) / len(y_val)
    d_coef = d_predictions @ X_val
    d_rhs = A_inv.T @ d_coef
    d_A = -np.outer(d_rhs, coef)
    d_log_penalties = np.diag(d_A) * np.exp(log_penalties)
    d_weights = np.diag(X @ d_A @ X.T) + y * (X @ d_rhs)
    return mse, d_log_penalties, d_weights
