import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoidGradient(z):
    return sigmoid(z) * (1 - sigmoid(z))


def rollParams(p, s1, s2, s3):
    T1 = p[: s2 * (s1 + 1)].reshape((s2, s1 + 1), order="F")
    T2 = p[s2 * (s1 + 1) :].reshape((s3, s2 + 1), order="F")
    return [T1, T2]


def forwardExample(x, Thetas):
    a1 = np.vstack(([[1]], x.reshape(-1, 1)))
    z2 = Thetas[0] @ a1
    a2 = np.vstack(([[1]], sigmoid(z2)))
    a3 = sigmoid(Thetas[1] @ a2)
    return {"a1": a1, "z2": z2, "a2": a2, "a3": a3}


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lmd):
    Thetas = rollParams(nn_params, input_layer_size, hidden_layer_size, num_labels)
    m = X.shape[0]
    classes = np.arange(1, num_labels + 1).reshape(-1, 1)
    total = 0.0
    for i in range(m):
        h = forwardExample(X[i, :], Thetas)["a3"]
        yi = (classes == y[i]) * 1
        total += (-yi.T @ np.log(h) - (1 - yi).T @ np.log(1 - h)).item()
    regularization = 0.0
    for T in Thetas:
        regularization += np.sum(T[:, 1:] * T[:, 1:])
    return total / m + regularization * lmd / 2 / m


def nnGradFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lmd):
    Thetas = rollParams(nn_params, input_layer_size, hidden_layer_size, num_labels)
    m = X.shape[0]
    classes = np.arange(1, num_labels + 1).reshape(-1, 1)
    D = [np.zeros_like(T) for T in Thetas]
    for i in range(m):
        cache = forwardExample(X[i, :], Thetas)
        d3 = cache["a3"] - (classes == y[i])
        d2 = (Thetas[1].T @ d3)[1:] * sigmoidGradient(cache["z2"])
        D[0] += d2 @ cache["a1"].T
        D[1] += d3 @ cache["a2"].T
    for l in range(2):
        D[l][:, 1:] += lmd * Thetas[l][:, 1:]
        D[l] /= m
    return np.concatenate([D[0].ravel(order="F"), D[1].ravel(order="F")])
