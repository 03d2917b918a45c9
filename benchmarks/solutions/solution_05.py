import numpy as np


def sigmoid(x):
    return 1.0 / (1.0 + np.exp(-x))


def sigmoid_gradient(x):
    return sigmoid(x) * (1.0 - sigmoid(x))


def reshape_weights(vector, sizes):
    thetas = []
    start = 0
    for fan_in, fan_out in zip(sizes[:-1], sizes[1:]):
        stop = start + fan_out * (fan_in + 1)
        thetas.append(vector[start:stop].reshape((fan_out, fan_in + 1)))
        start = stop
    return thetas


def nn_cost_function(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, reg):
    thetas = reshape_weights(nn_params, [input_layer_size, hidden_layer_size, num_labels])
    m = X.shape[0]
    Y = (y.reshape(-1, 1) == np.arange(num_labels)).astype(float)

    activations, zs = [], []
    a = X
    for theta in thetas:
        a = np.hstack([np.ones((m, 1)), a])
        activations.append(a)
        zs.append(a @ theta.T)
        a = sigmoid(zs[-1])

    cost = -np.mean(np.sum(Y * np.log(a) + (1 - Y) * np.log(1 - a), axis=1))
    cost += reg / (2 * m) * sum(np.sum(theta[:, 1:] ** 2) for theta in thetas)

    grads = []
    delta = a - Y
    for l in reversed(range(len(thetas))):
        g = delta.T @ activations[l] / m
        g[:, 1:] += reg / m * thetas[l][:, 1:]
        grads.insert(0, g)
        if l > 0:
            delta = (delta @ thetas[l][:, 1:]) * sigmoid_gradient(zs[l - 1])

    return cost, np.concatenate([g.flatten() for g in grads])
