# One example at a time, with column vectors, as in the lectures.
import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoidGradient(z):
    s = sigmoid(z)
    return s * (1 - s)


def with_bias(v):
    return np.vstack(([[1.0]], v))


def feed(T1, T2, x):
    a1 = with_bias(x.reshape(-1, 1))
    z2 = T1.dot(a1)
    a2 = with_bias(sigmoid(z2))
    a3 = sigmoid(T2.dot(a2))
    return a1, z2, a2, a3


def example_cost(h, t):
    return (-t.T.dot(np.log(h)) - (1 - t).T.dot(np.log(1 - h))).item()


def errors(T2, z2, a2, a3, t):
    e3 = a3 - t
    back = T2.T.dot(e3)[1:]
    e2 = back * sigmoidGradient(z2)
    return e2, e3


def squares(T):
    return np.sum(T[:, 1:] ** 2)


def decay(T, lam, m):
    R = lam / m * T
    R[:, 0] = 0
    return R


def nnCostFunction(params, n_in, n_hid, n_out, X, y, lam):
    cut = n_hid * (n_in + 1)
    T1 = params[:cut].reshape((n_hid, n_in + 1), order="F")
    T2 = params[cut:].reshape((n_out, n_hid + 1), order="F")
    m = len(X)
    total = 0
    D1 = np.zeros(T1.shape)
    D2 = np.zeros(T2.shape)
    t = np.zeros((n_out, 1))
    for i in range(m):
        t.fill(0)
        t[y[i] - 1] = 1
        a1, z2, a2, a3 = feed(T1, T2, X[i])
        total += example_cost(a3, t)
        e2, e3 = errors(T2, z2, a2, a3, t)
        D1 += e2.dot(a1.T)
        D2 += e3.dot(a2.T)
    J = total / m
    J += lam / (2 * m) * (squares(T1) + squares(T2))
    G1 = D1 / m
    G2 = D2 / m
    G1 = G1 + decay(T1, lam, m)
    G2 = G2 + decay(T2, lam, m)
    return J, np.concatenate((G1.ravel("F"), G2.ravel("F")))
