import numpy as np


def find_fixed_point(A, drive):
    z = np.tanh(drive)
    for _ in range(100):
        updated = np.tanh(A @ z + drive)
        if np.max(np.abs(updated - z)) < 1e-12:
            break
        z = updated
    return z


def compute_equilibrium_loss(W, U, v, X, y):
    grads = {"W": 0, "U": 0, "v": 0}
    cost = 0
    for i, x in enumerate(X):
        z = find_fixed_point(W.T, U.T @ x)
        error = np.dot(v, z) - y[i]
        cost += error**2 / 2
        D = np.diag(1 - z * z)
        jacobian = D @ W.T
        sensitivity = np.linalg.inv(np.identity(len(z)) - jacobian) @ D
        delta = error * (v @ sensitivity)
        grads["W"] += np.outer(z, delta)
        grads["U"] += np.outer(x, delta)
        grads["v"] += error * z
    m = len(y)
    return cost / m, grads["W"] / m, grads["U"] / m, grads["v"] / m
