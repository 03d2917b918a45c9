import numpy as np


def compute_causal_loss(W, U, v, epsilon, X, t, y):
    grads = {"W": np.zeros_like(W), "U": np.zeros_like(U), "v": np.zeros_like(v), "eps": 0.0}
    total = 0.0
    for x, arm, outcome in zip(X, t, y, strict=True):
        h = np.tanh(W.T @ x)
        p = 1 / (1 + np.exp(-v.dot(h)))
        if arm == 1:
            weight, weight_slope = 1 / p, -(1 - p) / p
            total -= np.log(p)
        else:
            weight, weight_slope = -1 / (1 - p), -p / (1 - p)
            total -= np.log(1 - p)
        r1 = outcome - U[arm].dot(h)
        r2 = r1 - epsilon * weight
        total += r1**2 + r2**2
        d_outcome = -2 * r1 - 2 * r2
        d_score = p - arm - 2 * r2 * epsilon * weight_slope
        grads["eps"] -= 2 * r2 * weight
        grads["U"][arm] += d_outcome * h
        grads["v"] += d_score * h
        grads["W"] += np.outer(x, (d_outcome * U[arm] + d_score * v) * (1 - h * h))
    m = len(X)
    return total / m, grads["W"] / m, grads["U"] / m, grads["v"] / m, grads["eps"] / m
