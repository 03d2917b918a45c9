"""A correct solution of examples/softmax.py."""

import numpy as np


def softmax_cost(W, b, X, y, lambda_):
    m = len(X)
    scores = np.exp(X @ W + b)
    P = scores / scores.sum(axis=1, keepdims=True)
    J = -np.log(P[np.arange(m), y]).mean() + lambda_ / 2 * np.sum(W * W)

    P[np.arange(m), y] -= 1
    dW = X.T @ P / m + lambda_ * W
    db = P.mean(axis=0)
    return J, dW, db
