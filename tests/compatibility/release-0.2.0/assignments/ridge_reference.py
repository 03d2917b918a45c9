"""The sibling module of ridge.py."""

import numpy as np


def compute_ridge(w, X, y, lambda_):
    residuals = X @ w - y
    return np.mean(residuals**2) + lambda_ * w @ w, 2 * X.T @ residuals / len(y) + 2 * lambda_ * w
