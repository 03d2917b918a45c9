"""A correct solution of `squared-error`, unit by unit, with the book's g and e."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def forward(V, gamma, W, theta, x):
    b = sigmoid(np.dot(x, V) - gamma)
    return b, sigmoid(np.dot(b, W) - theta)


def hidden_error(W, b, g):
    e = np.zeros(len(b))
    for h in range(len(b)):
        total = 0.0
        for j in range(len(g)):
            total += W[h, j] * g[j]
        e[h] = b[h] * (1 - b[h]) * total
    return e


def backprop(V, gamma, W, theta, x, y):
    b, y_hat = forward(V, gamma, W, theta, x)
    E = 0.0
    for j in range(len(y)):
        E += (y_hat[j] - y[j]) ** 2 / 2
    g = y_hat * (1 - y_hat) * (y - y_hat)
    e = hidden_error(W, b, g)
    return E, (-np.outer(x, e), e, -np.outer(b, g), g)


def train(V, gamma, W, theta, X, Y, eta, epsilon, max_epochs, batch):
    m = len(X)
    for epoch in range(max_epochs):
        sums = [0, 0, 0, 0]
        for k in range(m):
            _, gradients = backprop(V, gamma, W, theta, X[k], Y[k])
            sums = [sums[n] + gradients[n] for n in range(4)]
        dV, dgamma, dW, dtheta = (total / m for total in sums)
        if np.linalg.norm(np.r_[dV.ravel(), dgamma, dW.ravel(), dtheta]) < epsilon:
            return (V, gamma, W, theta), epoch
        if batch:
            V, gamma = V - eta * dV, gamma - eta * dgamma
            W, theta = W - eta * dW, theta - eta * dtheta
            continue
        for k in range(m):
            b, y_hat = forward(V, gamma, W, theta, X[k])
            g = y_hat * (1 - y_hat) * (Y[k] - y_hat)
            e = hidden_error(W, b, g)
            W = W + eta * np.outer(b, g)
            theta = theta - eta * g
            V = V + eta * np.outer(X[k], e)
            gamma = gamma - eta * e
    return (V, gamma, W, theta), max_epochs
