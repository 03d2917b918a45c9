"""A correct solution with np.matrix, examples in columns, and the padded z of the lecture notes."""

import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoidGradient(z):
    return np.multiply(sigmoid(z), 1 - sigmoid(z))


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    cut = hidden_layer_size * (input_layer_size + 1)
    W1 = np.matrix(nn_params[:cut].reshape(hidden_layer_size, -1))
    W2 = np.matrix(nn_params[cut:].reshape(num_labels, -1))
    m = X.shape[0]
    T = np.matrix(np.arange(1, num_labels + 1)[:, None] == np.ravel(y), dtype=float)

    A1 = np.vstack([np.ones((1, m)), np.matrix(X).T])
    Z2 = W1 * A1
    A2 = np.vstack([np.ones((1, m)), sigmoid(Z2)])
    H = sigmoid(W2 * A2)

    first = np.multiply(-T, np.log(H))
    second = np.multiply(1 - T, np.log(1 - H))
    J = (first - second).sum() / m
    penalty = np.power(W1[:, 1:], 2).sum() + np.power(W2[:, 1:], 2).sum()
    J = J + penalty * lambda_ / (2 * m)

    D3 = H - T
    padded = np.vstack([np.ones((1, m)), Z2])
    D2 = np.multiply(W2.T * D3, sigmoidGradient(padded))
    D2 = D2[1:, :]
    G1 = D2 * A1.T / m
    G2 = D3 * A2.T / m
    G1[:, 1:] = G1[:, 1:] + W1[:, 1:] * lambda_ / m
    G2[:, 1:] = G2[:, 1:] + W2[:, 1:] * lambda_ / m
    return J, np.concatenate([np.ravel(G1), np.ravel(G2)])
