import numpy as np


def sigmoid(z):
    return 1.0 / (1 + np.exp(-z))


def sigmoidGradient(z):
    g = np.zeros(np.shape(z))
    g = np.multiply(sigmoid(z), (1.0 - sigmoid(z)))
    return g


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, xlambda):
    size1 = hidden_layer_size * (input_layer_size + 1)
    Theta1 = np.asmatrix(
        nn_params[0:size1].reshape(hidden_layer_size, input_layer_size + 1, order="F")
    )
    Theta2 = np.asmatrix(nn_params[size1:].reshape(num_labels, hidden_layer_size + 1, order="F"))
    m = np.size(X, 0)
    J = 0
    Theta1_grad = np.zeros(Theta1.shape)
    Theta2_grad = np.zeros(Theta2.shape)

    I = np.identity(num_labels)
    Y = np.zeros((m, num_labels))
    for i in range(0, m):
        Y[i, :] = I[y[i] - 1, :]

    X = np.asmatrix(np.hstack((np.ones((m, 1)), X)))
    z2 = X * Theta1.T
    a2 = sigmoid(z2)
    a2 = np.hstack((np.ones((m, 1)), a2))
    hx = sigmoid(a2 * Theta2.T)

    cost = np.multiply(-Y, np.log(hx)) - np.multiply(1 - Y, np.log(1 - hx))
    J = cost.sum(axis=1).sum(axis=0) / m
    temp1 = np.hstack((np.zeros((hidden_layer_size, 1)), Theta1[:, 1:]))
    temp2 = np.hstack((np.zeros((num_labels, 1)), Theta2[:, 1:]))
    J = J + xlambda / (2 * m) * (np.multiply(temp1, temp1).sum() + np.multiply(temp2, temp2).sum())

    sigma3 = hx - Y
    sigma2 = np.multiply(sigma3 * Theta2, sigmoidGradient(np.hstack((np.ones((m, 1)), z2))))
    sigma2 = sigma2[:, 1:]
    Theta1_grad = (Theta1_grad + sigma2.T * X) / m + xlambda / m * temp1
    Theta2_grad = (Theta2_grad + sigma3.T * a2) / m + xlambda / m * temp2

    # column vector, like [Theta1_grad(:) ; Theta2_grad(:)]
    grad = np.vstack((Theta1_grad.T.reshape(-1, 1), Theta2_grad.T.reshape(-1, 1)))
    return J, grad
