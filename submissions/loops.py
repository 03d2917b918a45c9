"""A correct solution in the manner of the Octave original: one example at a time, weights column by
column, labels from 1."""

import numpy as np


def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def sigmoidGradient(z):
    return sigmoid(z) * (1.0 - sigmoid(z))


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    cut = hidden_layer_size * (input_layer_size + 1)
    Theta1 = np.reshape(nn_params[:cut], (hidden_layer_size, input_layer_size + 1), order="F")
    Theta2 = np.reshape(nn_params[cut:], (num_labels, hidden_layer_size + 1), order="F")
    m = len(X)
    J = 0.0
    Delta1 = np.zeros(Theta1.shape)
    Delta2 = np.zeros(Theta2.shape)

    for t in range(m):
        target = np.zeros(num_labels)
        target[y[t] - 1] = 1
        a1 = np.append(1, X[t])
        z2 = Theta1 @ a1
        a2 = np.append(1, sigmoid(z2))
        h = sigmoid(Theta2 @ a2)
        J += -target @ np.log(h) - (1 - target) @ np.log(1 - h)

        delta3 = h - target
        delta2 = (Theta2.T @ delta3)[1:] * sigmoidGradient(z2)
        Delta1 += np.outer(delta2, a1)
        Delta2 += np.outer(delta3, a2)

    J = J / m
    J += lambda_ * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2)) / (2 * m)
    Theta1_grad = Delta1 / m
    Theta2_grad = Delta2 / m
    Theta1_grad[:, 1:] += lambda_ * Theta1[:, 1:] / m
    Theta2_grad[:, 1:] += lambda_ * Theta2[:, 1:] / m
    grad = np.concatenate([Theta1_grad.ravel(order="F"), Theta2_grad.ravel(order="F")])
    return J, grad
