"""A sigmoid network by columns, with a loop over layers and a late division by m."""

import numpy as np

rng = np.random.default_rng(1)
X, Y = rng.normal(size=(4, 5)), rng.random((2, 5))
L = 3


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def run_forward(params):
    activations, inputs = [X], []
    for k in range(1, L + 1):
        inputs.append(params[f"W{k}"] @ activations[-1] + params[f"b{k}"])
        activations.append(sigmoid(inputs[-1]))
    return activations, inputs


def compute_cost(params):
    output = run_forward(params)[0][-1]
    return np.sum((output - Y) ** 2) / (2 * X.shape[1])


def sigmoid_backward(dA, Z):
    s = sigmoid(Z)
    slope = s * (1 - s)
    return dA * slope


def run_backward(params):
    activations, inputs = run_forward(params)
    m = X.shape[1]
    grads = {}
    dA = activations[-1] - Y
    for k in range(L, 0, -1):
        dZ = sigmoid_backward(dA, inputs[k - 1])
        grads[f"dW{k}"] = np.dot(dZ, activations[k - 1].T) / m
        grads[f"db{k}"] = np.sum(dZ, axis=1, keepdims=True) / m
        dA = np.dot(params[f"W{k}"].T, dZ)
    return grads


shapes = {"W1": (4, 4), "b1": (4, 1), "W2": (4, 4), "b2": (4, 1), "W3": (2, 4), "b3": (2, 1)}
GRADIENT = compute_cost, run_backward, {key: rng.normal(size=size) for key, size in shapes.items()}
