from numpy import *


def sigmoid(z):
    return 1.0 / (1.0 + e ** (-z))


def sigmoidGradient(z):
    return exp(-z) / (1.0 + exp(-z)) ** 2


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lamda):
    n1 = (input_layer_size + 1) * hidden_layer_size
    theta1 = nn_params[:n1].reshape((input_layer_size + 1, hidden_layer_size)).T
    theta2 = nn_params[n1:].reshape((hidden_layer_size + 1, num_labels)).T
    m, n = shape(X)

    # examples are columns
    Y = zeros((num_labels, m))
    for k in range(1, num_labels + 1):
        Y[k - 1, :] = ravel(y) == k

    A1 = vstack((ones((1, m)), X.T))
    Z2 = dot(theta1, A1)
    A2 = vstack((ones((1, m)), sigmoid(Z2)))
    A3 = sigmoid(dot(theta2, A2))

    J = -(trace(dot(Y, log(A3).T)) + trace(dot(1 - Y, log(1 - A3).T))) / m
    J = J + lamda * (sum(theta1[:, 1:] ** 2) + sum(theta2[:, 1:] ** 2)) / (2 * m)

    D3 = A3 - Y
    D2 = dot(theta2.T, D3)[1:, :] * sigmoidGradient(Z2)
    grad1 = dot(D2, A1.T) / m + lamda / m * theta1
    grad2 = dot(D3, A2.T) / m + lamda / m * theta2
    # the bias column is not regularized
    grad1[:, 0] -= lamda / m * theta1[:, 0]
    grad2[:, 0] -= lamda / m * theta2[:, 0]
    return (J, concatenate((grad1.T.reshape(-1), grad2.T.reshape(-1))))
