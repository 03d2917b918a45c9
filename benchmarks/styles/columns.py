# Examples in columns, and weights apart from biases, as in the deep learning courses.
import numpy as np


def sigmoid(Z):
    return 1 / (1 + np.exp(-Z))


def sigmoid_prime(Z):
    return np.exp(-Z) / (1 + np.exp(-Z)) ** 2


def compute_cost_and_grads(Theta1, Theta2, X, y, lambd):
    b1, W1 = Theta1[:, :1], Theta1[:, 1:]
    b2, W2 = Theta2[:, :1], Theta2[:, 1:]
    A0 = X.T
    m = A0.shape[1]
    K = W2.shape[0]
    Y = (np.arange(1, K + 1).reshape(K, 1) == y.reshape(1, m)).astype(float)

    Z1 = np.dot(W1, A0) + b1
    A1 = sigmoid(Z1)
    Z2 = np.dot(W2, A1) + b2
    A2 = sigmoid(Z2)

    logprobs = np.multiply(Y, np.log(A2)) + np.multiply(1 - Y, np.log(1 - A2))
    cross_entropy = -1 / m * np.sum(logprobs)
    l2 = lambd / (2 * m) * (np.sum(W1 * W1) + np.sum(W2 * W2))
    cost = cross_entropy + l2

    dZ2 = A2 - Y
    dW2 = 1 / m * np.dot(dZ2, A1.T)
    db2 = 1 / m * np.sum(dZ2, axis=1, keepdims=True)
    dA1 = np.dot(W2.T, dZ2)
    dZ1 = dA1 * A1 * (1 - A1)
    dW1 = 1 / m * np.dot(dZ1, A0.T)
    db1 = 1 / m * np.sum(dZ1, axis=1, keepdims=True)
    dW1 += lambd / m * W1
    dW2 += lambd / m * W2
    return cost, np.hstack([db1, dW1]), np.hstack([db2, dW2])
