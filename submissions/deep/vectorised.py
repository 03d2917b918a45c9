"""A correct solution of `deep`: weights row by row, labels from 0."""

from itertools import pairwise

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def nnCostFunction(nn_params, layer_sizes, X, y, lambda_):
    thetas, start = [], 0
    for inputs, outputs in pairwise(layer_sizes):
        end = start + outputs * (inputs + 1)
        thetas.append(nn_params[start:end].reshape(outputs, inputs + 1))
        start = end
    m, classes = X.shape[0], layer_sizes[-1]
    Y = y.reshape(m, 1) if classes == 1 else np.eye(classes)[y]

    layers, h = [], X
    for theta in thetas:
        layers.append(np.column_stack([np.ones(m), h]))
        h = sigmoid(layers[-1] @ theta.T)

    cost = np.sum(-Y * np.log(h) - (1 - Y) * np.log(1 - h)) / m
    squares = sum(np.sum(theta[:, 1:] ** 2) for theta in thetas)
    J = cost + lambda_ / (2 * m) * squares

    grads = []
    delta = h - Y
    for at in reversed(range(len(thetas))):
        grad = delta.T @ layers[at] / m
        grad[:, 1:] += lambda_ / m * thetas[at][:, 1:]
        grads.insert(0, grad)
        if at > 0:
            a = layers[at][:, 1:]
            delta = (delta @ thetas[at])[:, 1:] * a * (1 - a)
    return J, np.concatenate([grad.ravel() for grad in grads])
