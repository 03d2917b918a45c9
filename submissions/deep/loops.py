"""A correct solution of `deep`, example by example: weights column by column, labels from 1."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def nnCostFunction(nn_params, layer_sizes, X, y, lambda_):
    m, last = len(X), len(layer_sizes)
    Theta, start = {}, 0
    for n in range(1, last):
        rows, columns = layer_sizes[n], layer_sizes[n - 1] + 1
        Theta[n] = nn_params[start : start + rows * columns].reshape((rows, columns), order="F")
        start += rows * columns

    J = 0.0
    Delta = {n: np.zeros(Theta[n].shape) for n in Theta}
    for i in range(m):
        target = y[i] if layer_sizes[-1] == 1 else np.arange(1, layer_sizes[-1] + 1) == y[i]
        a, z = {1: X[i]}, {}
        for n in range(1, last):
            a[n] = np.append(1, a[n])
            z[n + 1] = Theta[n] @ a[n]
            a[n + 1] = sigmoid(z[n + 1])
        J -= np.sum(target * np.log(a[last]) + (1 - target) * np.log(1 - a[last])) / m

        delta = {last: a[last] - target}
        for n in range(last - 1, 1, -1):
            slope = sigmoid(z[n]) * (1 - sigmoid(z[n]))
            delta[n] = (Theta[n].T @ delta[n + 1])[1:] * slope
        for n in Theta:
            Delta[n] += np.outer(delta[n + 1], a[n]) / m

    for n in Theta:
        J += lambda_ / (2 * m) * np.sum(Theta[n][:, 1:] ** 2)
        Delta[n][:, 1:] += lambda_ / m * Theta[n][:, 1:]
    return J, np.concatenate([Delta[n].ravel(order="F") for n in Theta])
