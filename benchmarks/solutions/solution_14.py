import math

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-1 * z))


def sigmoidGradient(z):
    gz = sigmoid(z)
    return gz * (1 - gz)


def computePenalty(Theta):
    total = 0
    for row in Theta:
        total += sum(row[1:] ** 2)
    return total


def nnCostFunction(nn_params, layer_sizes, X, y, reg_param):
    n, hidden, K = layer_sizes
    m = len(y)
    Theta = {}
    Theta[1] = np.array(nn_params[: hidden * (n + 1)]).reshape(hidden, n + 1)
    Theta[2] = np.array(nn_params[-K * (hidden + 1) :]).reshape(K, hidden + 1)
    Delta = {1: 0, 2: 0}
    costs = []

    for x, label in zip(X, y.flatten()):
        a, z, d = {}, {}, {}
        a[1] = np.concatenate(([1], x))
        z[2] = Theta[1].dot(a[1])
        a[2] = np.concatenate(([1], sigmoid(z[2])))
        z[3] = Theta[2].dot(a[2])
        a[3] = sigmoid(z[3])

        d[3] = np.zeros(K)
        cost = 0
        for k in range(K):
            if k + 1 == label:
                cost -= math.log(a[3][k])
                d[3][k] = a[3][k] - 1
            else:
                cost -= math.log(1 - a[3][k])
                d[3][k] = a[3][k]
        costs.append(cost)

        d[2] = d[3].dot(Theta[2])[1:] * sigmoidGradient(z[2])
        for l in (1, 2):
            Delta[l] = Delta[l] + d[l + 1][:, np.newaxis] * a[l]

    J = sum(costs) / m + reg_param / (2 * m) * (computePenalty(Theta[1]) + computePenalty(Theta[2]))

    grad = []
    for l in (1, 2):
        mask = np.ones(Theta[l].shape)
        mask[:, 0] = 0
        D = Delta[l] / m + (reg_param / m) * mask * Theta[l]
        grad.extend(D.flatten())
    return J, np.array(grad)
