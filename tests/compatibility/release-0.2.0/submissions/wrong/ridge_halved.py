"""Wrong for assignments/ridge.py: the penalty is halved. It imports the handout."""

from helpers import square


def ridge(w, X, y, lambda_):
    residuals = X @ w - y
    J = square(residuals).mean() + lambda_ / 2 * square(w).sum()
    return J, 2 * X.T @ residuals / len(y) + lambda_ * w
