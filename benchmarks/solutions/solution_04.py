import numpy as np
from scipy.special import expit


def sigmoidGradient(z):
    return expit(z) * (1 - expit(z))


def unpack_params(params, n_in, n_hidden, n_out):
    first, second = np.split(params, [n_hidden * (n_in + 1)])
    return first.reshape(n_hidden, n_in + 1), second.reshape(n_out, n_hidden + 1)


def encode_labels(y, n_out):
    Y = np.zeros((len(y), n_out))
    for i, label in enumerate(np.ravel(y)):
        Y[i, int(label) - 1] = 1
    return Y


def propagate_forward(theta1, theta2, X):
    a1 = np.c_[np.ones(len(X)), X]
    z2 = a1 @ theta1.T
    a2 = np.c_[np.ones(len(X)), expit(z2)]
    z3 = a2 @ theta2.T
    return a1, z2, a2, z3, expit(z3)


def computeCost(params, n_in, n_hidden, n_out, X, y, lam):
    theta1, theta2 = unpack_params(params, n_in, n_hidden, n_out)
    m = len(X)
    Y = encode_labels(y, n_out)
    h = propagate_forward(theta1, theta2, X)[-1]
    term1 = -Y * np.log(h)
    term2 = (1 - Y) * np.log(1 - h)
    penalty = (theta1[:, 1:] ** 2).sum() + (theta2[:, 1:] ** 2).sum()
    return (term1 - term2).sum() / m + lam * penalty / (2 * m)


def computeGradient(params, n_in, n_hidden, n_out, X, y, lam):
    theta1, theta2 = unpack_params(params, n_in, n_hidden, n_out)
    m = len(X)
    a1, z2, a2, z3, h = propagate_forward(theta1, theta2, X)
    d3 = h - encode_labels(y, n_out)
    d2 = (d3 @ theta2)[:, 1:] * sigmoidGradient(z2)
    reg1 = np.c_[np.zeros(n_hidden), theta1[:, 1:]]
    reg2 = np.c_[np.zeros(n_out), theta2[:, 1:]]
    D1 = (d2.T @ a1 + lam * reg1) / m
    D2 = (d3.T @ a2 + lam * reg2) / m
    return np.r_[D1.ravel(), D2.ravel()]
