import numpy as np


def sigmoid(z):
    return np.divide(1, 1 + np.exp(np.negative(z)))


def sigmoid_gradient(z):
    return np.multiply(sigmoid(z), np.subtract(1, sigmoid(z)))


def add_bias(a):
    return np.column_stack((np.ones(a.shape[0]), a))


def encode_one_hot(y, num_labels):
    return np.array([[1 if label == k else 0 for k in range(num_labels)] for label in y.ravel()])


def nn_cost_function(theta1, theta2, X, y, lambda_):
    """Return the cost and the gradient matrices of theta1 and theta2."""
    m = X.shape[0]
    targets = encode_one_hot(y, theta2.shape[0])

    layer1 = add_bias(X)
    layer2 = add_bias(sigmoid(np.matmul(layer1, theta1.transpose())))
    output = sigmoid(np.matmul(layer2, theta2.transpose()))

    losses = np.where(targets == 1, -np.log(output), -np.log(1 - output))
    weights = np.concatenate((np.delete(theta1, 0, 1), np.delete(theta2, 0, 1)), axis=None)
    cost = losses.sum() / m + lambda_ * weights.dot(weights) / (2 * m)

    output_error = output - targets
    hidden_error = np.matmul(output_error, theta2) * layer2 * (1 - layer2)
    hidden_error = np.delete(hidden_error, 0, 1)

    theta1_grad = np.matmul(hidden_error.transpose(), layer1) / m
    theta2_grad = np.matmul(output_error.transpose(), layer2) / m
    for j in range(1, theta1.shape[1]):
        theta1_grad[:, j] += lambda_ / m * theta1[:, j]
    for j in range(1, theta2.shape[1]):
        theta2_grad[:, j] += lambda_ / m * theta2[:, j]

    return cost, theta1_grad, theta2_grad
