import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_gradient(z):
    s = sigmoid(z)
    return np.multiply(s, 1 - s)


def run_feedforward(X, t1, t2):
    bias = np.ones(X.shape[0])
    a1 = np.insert(X, 0, values=bias, axis=1)
    z2 = a1 * t1.T
    a2 = np.insert(sigmoid(z2), 0, values=bias, axis=1)
    h = sigmoid(a2 * t2.T)
    return a1, z2, a2, h


# y is one-hot encoded, learning_rate is the regularization parameter
def backprop(params, input_size, hidden_size, num_labels, X, y, learning_rate):
    X = np.matrix(X)
    y = np.matrix(y)
    m = X.shape[0]
    offset = hidden_size * (input_size + 1)
    t1 = np.matrix(params[:offset].reshape(hidden_size, -1))
    t2 = np.matrix(params[offset:].reshape(num_labels, -1))
    a1, z2, a2, h = run_feedforward(X, t1, t2)

    J = 0
    acc1 = np.zeros(t1.shape)  # (25, 401)
    acc2 = np.zeros(t2.shape)  # (10, 26)
    for t in range(m):
        J -= (y[t, :] * np.log(h[t, :]).T + (1 - y[t, :]) * np.log(1 - h[t, :]).T)[0, 0]
        d3 = h[t, :] - y[t, :]  # (1, 10)
        d2 = np.multiply((d3 * t2)[:, 1:], sigmoid_gradient(z2[t, :]))  # (1, 25)
        acc1 = acc1 + d2.T * a1[t, :]
        acc2 = acc2 + d3.T * a2[t, :]

    J = J / m
    J += (
        float(learning_rate)
        / (2 * m)
        * (np.power(t1[:, 1:], 2).sum() + np.power(t2[:, 1:], 2).sum())
    )
    acc1 = acc1 / m
    acc2 = acc2 / m
    acc1[:, 1:] = acc1[:, 1:] + (t1[:, 1:] * learning_rate) / m
    acc2[:, 1:] = acc2[:, 1:] + (t2[:, 1:] * learning_rate) / m
    return J, np.concatenate((np.ravel(acc1), np.ravel(acc2)))
