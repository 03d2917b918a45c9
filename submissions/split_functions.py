"""A correct solution under its own names: cost and gradient apart, one-hot labels, and a script."""

import numpy as np
from scipy.io import loadmat

INPUT_SIZE, HIDDEN_SIZE, CLASSES = 400, 25, 10


def logistic(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_prime(z):
    return np.exp(-z) / (1 + np.exp(-z)) ** 2


def unpack(theta):
    cut = HIDDEN_SIZE * (INPUT_SIZE + 1)
    return theta[:cut].reshape(HIDDEN_SIZE, -1), theta[cut:].reshape(CLASSES, -1)


def forward(theta, X):
    first, second = unpack(theta)
    inputs = np.insert(X, 0, 1, axis=1)
    z = inputs @ first.T
    hidden = np.insert(logistic(z), 0, 1, axis=1)
    output = logistic(hidden @ second.T)
    return inputs, z, hidden, output


def cost(theta, X, Y, reg):
    output = forward(theta, X)[-1]
    losses = -Y * np.log(output) - (1 - Y) * np.log(1 - output)
    squares = sum(np.sum(matrix[:, 1:] ** 2) for matrix in unpack(theta))
    return losses.sum() / len(X) + reg / (2 * len(X)) * squares


def gradient(theta, X, Y, reg):
    first, second = unpack(theta)
    inputs, z, hidden, output = forward(theta, X)
    output_error = output - Y
    hidden_error = output_error @ second[:, 1:] * sigmoid_prime(z)
    first_gradient = hidden_error.T @ inputs + reg * np.insert(first[:, 1:], 0, 0, axis=1)
    second_gradient = output_error.T @ hidden + reg * np.insert(second[:, 1:], 0, 0, axis=1)
    return np.r_[first_gradient.ravel(), second_gradient.ravel()] / len(X)


data = loadmat("ex4data1.mat")
print(cost(np.zeros(10285), data["X"], np.eye(CLASSES)[data["y"].ravel() - 1], 1))
