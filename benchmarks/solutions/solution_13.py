import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_gradient(z):
    return sigmoid(z) * sigmoid(-z)


def serialize_weights(a, b):
    return np.concatenate((np.ravel(a), np.ravel(b)))


def deserialize_weights(theta):
    return theta[: 25 * 401].reshape(25, 401), theta[25 * 401 :].reshape(10, 26)


def feed_forward(theta, X):
    # X is (5000, 401), including the bias column
    t1, t2 = deserialize_weights(theta)
    z2 = X @ t1.T
    a2 = np.insert(sigmoid(z2), 0, 1, axis=1)
    return z2, a2, sigmoid(a2 @ t2.T)


def compute_cost(theta, X, y):
    # y is (5000, 10), one-hot encoded
    _, _, h = feed_forward(theta, X)
    return -(y * np.log(h) + (1 - y) * np.log(1 - h)).sum() / len(X)


def compute_regularized_cost(theta, X, y, l=1):
    t1, t2 = deserialize_weights(theta)
    reg1 = l / (2 * len(X)) * np.power(t1[:, 1:], 2).sum()
    reg2 = l / (2 * len(X)) * np.power(t2[:, 1:], 2).sum()
    return compute_cost(theta, X, y) + reg1 + reg2


def compute_gradient(theta, X, y):
    _, t2 = deserialize_weights(theta)
    z2, a2, h = feed_forward(theta, X)
    d3 = h - y
    d2 = d3 @ t2[:, 1:] * sigmoid_gradient(z2)
    return serialize_weights(d2.T @ X, d3.T @ a2) / len(X)


def compute_regularized_gradient(theta, X, y, l=1):
    t1, t2 = deserialize_weights(theta.copy())
    t1[:, 0] = 0
    t2[:, 0] = 0
    return compute_gradient(theta, X, y) + l / len(X) * serialize_weights(t1, t2)
