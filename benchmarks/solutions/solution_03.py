import numpy as np


def sigmoid(z):
    g = 1.0 / (1.0 + np.exp(-z))
    return g


def sigmoidGradient(z):
    g = sigmoid(z)
    g = g * (1 - g)
    return g


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, Lambda):
    # Column-major unrolling and labels 1..10, as in Octave
    Theta1 = np.reshape(
        nn_params[: hidden_layer_size * (input_layer_size + 1)],
        (hidden_layer_size, input_layer_size + 1),
        order="F",
    )
    Theta2 = np.reshape(
        nn_params[hidden_layer_size * (input_layer_size + 1) :],
        (num_labels, hidden_layer_size + 1),
        order="F",
    )
    m = len(X)
    J = 0
    Delta1 = np.zeros(Theta1.shape)
    Delta2 = np.zeros(Theta2.shape)

    for t in range(m):
        # step 1
        a_1 = np.append(1, X[t])
        z_2 = np.dot(Theta1, a_1)
        a_2 = np.append(1, sigmoid(z_2))
        z_3 = np.dot(Theta2, a_2)
        a_3 = sigmoid(z_3)
        yk = np.zeros(num_labels)
        yk[y[t] - 1] = 1
        J = J + np.sum(-yk * np.log(a_3) - (1 - yk) * np.log(1 - a_3))
        # step 2
        delta_3 = a_3 - yk
        # step 3
        delta_2 = np.dot(Theta2.T, delta_3) * sigmoidGradient(np.append(1, z_2))
        delta_2 = delta_2[1:]
        # step 4
        Delta1 += np.outer(delta_2, a_1)
        Delta2 += np.outer(delta_3, a_2)

    J = J / m
    J = J + Lambda / (2.0 * m) * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))

    Theta1_grad = Delta1 / m
    Theta2_grad = Delta2 / m
    Theta1_grad[:, 1:] += Lambda / m * Theta1[:, 1:]
    Theta2_grad[:, 1:] += Lambda / m * Theta2[:, 1:]
    grad = np.hstack((Theta1_grad.flatten("F"), Theta2_grad.flatten("F")))
    return J, grad
