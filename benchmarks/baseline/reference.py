"""The reference: a vectorised two-layer network, with row-major weights and labels from 0."""

import numpy as np


def compute_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def compute_sigmoid_gradient(z):
    activation = compute_sigmoid(z)
    return activation * (1 - activation)


def prepend_bias(activations):
    return np.column_stack([np.ones(len(activations)), activations])


def compute_cost_and_gradient(weights, input_size, hidden_size, label_count, X, y, lambda_):
    m = len(y)
    hidden_weights, output_weights = np.split(weights, [hidden_size * (input_size + 1)])
    thetas = hidden_weights.reshape(hidden_size, -1), output_weights.reshape(label_count, -1)
    targets = np.identity(label_count)[y]

    inputs = prepend_bias(X)
    z = inputs @ thetas[0].T
    hidden = prepend_bias(compute_sigmoid(z))
    outputs = compute_sigmoid(hidden @ thetas[1].T)
    total_cost = -(targets * np.log(outputs) + (1 - targets) * np.log(1 - outputs)).sum()

    output_delta = outputs - targets
    hidden_delta = compute_sigmoid_gradient(z) * (output_delta @ thetas[1][:, 1:])
    gradients = hidden_delta.T @ inputs, output_delta.T @ hidden

    for theta, gradient in zip(thetas, gradients, strict=True):
        total_cost += lambda_ / 2 * np.square(theta[:, 1:]).sum()
        gradient[:, 1:] += lambda_ * theta[:, 1:]
    return total_cost / m, np.concatenate(gradients, axis=None) / m
