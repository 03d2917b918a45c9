"""A sigmoid network with one vector of weights, a bias column and a loop over examples."""

import numpy as np

rng = np.random.default_rng(8)
X, Y = rng.normal(size=(4, 3)), np.eye(2)[[0, 1, 1, 0]]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def compute_cost(weights, penalty=0.7):
    Theta1, Theta2 = weights[:12].reshape(3, 4), weights[12:].reshape(2, 4)
    m = len(X)
    A1 = np.c_[np.ones(m), X]
    A2 = np.c_[np.ones(m), sigmoid(A1 @ Theta1.T)]
    H = sigmoid(A2 @ Theta2.T)
    J = -np.sum(Y * np.log(H) + (1 - Y) * np.log(1 - H)) / m
    J += penalty / (2 * m) * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))
    # Backward pass
    Delta1, Delta2 = np.zeros((3, 4)), np.zeros((2, 4))
    for i in range(m):
        d3 = H[i] - Y[i]
        d2 = (Theta2.T @ d3) * A2[i] * (1 - A2[i])
        Delta2 += np.outer(d3, A2[i])
        Delta1 += np.outer(d2[1:], A1[i])
    grad1 = Delta1 / m
    grad2 = Delta2 / m
    grad1[:, 1:] += penalty / m * Theta1[:, 1:]
    grad2[:, 1:] += penalty / m * Theta2[:, 1:]
    return J, np.concatenate([grad1.ravel(), grad2.ravel()])


GRADIENT = compute_cost, True, rng.normal(size=20)
