"""A correct solution of `squared-error`, with flat vectors."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def backprop(V, gamma, W, theta, x, y):
    b = sigmoid(x @ V - gamma)
    y_hat = sigmoid(b @ W - theta)
    E = np.sum((y_hat - y) ** 2) / 2

    g = (y_hat - y) * y_hat * (1 - y_hat)
    e = (W @ g) * b * (1 - b)
    dW = np.outer(b, g)
    dtheta = -g
    dV = np.outer(x, e)
    dgamma = -e
    return E, (dV, dgamma, dW, dtheta)


def mean_gradient(weights, X, Y):
    each = [backprop(*weights, X[i], Y[i])[1] for i in range(len(X))]
    return [np.mean(gradients, axis=0) for gradients in zip(*each, strict=True)]


def step(weights, gradient, eta):
    return [weights[k] - eta * gradient[k] for k in range(4)]


def train(V, gamma, W, theta, X, Y, eta, epsilon, max_epochs, batch):
    weights, epochs = [V, gamma, W, theta], 0
    while epochs < max_epochs:
        mean = mean_gradient(weights, X, Y)
        norm = np.sqrt(sum(np.sum(part**2) for part in mean))
        if norm < epsilon:
            break
        if batch:
            weights = step(weights, mean, eta)
        else:
            for i in range(len(X)):
                weights = step(weights, backprop(*weights, X[i], Y[i])[1], eta)
        epochs += 1
    return tuple(weights), epochs
