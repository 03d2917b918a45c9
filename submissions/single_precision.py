"""A correct solution in float32, with a tiny constant in each logarithm and a loop over layers."""

import numpy as np
from scipy.special import expit

EPSILON = 1e-7


def sigmoidGradient(z):
    return expit(z) * expit(-z)


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    first, second = np.split(nn_params.astype("f4"), [hidden_layer_size * (input_layer_size + 1)])
    thetas = [first.reshape(hidden_layer_size, -1), second.reshape(num_labels, -1)]
    targets = np.eye(num_labels, dtype="f4")[y]
    m = len(X)

    layers, h = [], X.astype("f4")
    for theta in thetas:
        layers.append(np.insert(h, 0, 1, axis=1))
        h = expit(layers[-1] @ theta.T)
    likelihood = targets * np.log(h + EPSILON) + (1 - targets) * np.log(1 - h + EPSILON)
    J = -likelihood.sum() / m

    delta, gradients = (h - targets) / m, []
    for theta, a in zip(thetas[::-1], layers[::-1], strict=True):
        weights = np.insert(theta[:, 1:], 0, 0, axis=1)
        J += lambda_ / (2 * m) * np.sum(weights**2)
        gradients.insert(0, delta.T @ a + lambda_ / m * weights)
        delta = (delta @ theta * a * (1 - a))[:, 1:]
    return J, np.concatenate(gradients, axis=None)
