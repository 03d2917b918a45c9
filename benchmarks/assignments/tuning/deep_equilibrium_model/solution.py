import numpy as np


def compute_equilibrium_loss(W, U, v, X, y):
    n = X.shape[0]
    state = np.zeros((n, W.shape[0]))
    for _ in range(50):
        state = np.tanh(state.dot(W) + X.dot(U))
    prediction = state.dot(v)
    loss = 0.5 * np.sum((prediction - y) ** 2) / n

    dprediction = (prediction - y) / n
    dv = dprediction.dot(state)
    direct = dprediction[:, None] * v[None, :]
    tanh_grad = 1 - np.square(state)
    dpre = np.zeros_like(state)
    for _ in range(50):
        dpre = (direct + dpre.dot(W.T)) * tanh_grad
    dW = state.T.dot(dpre)
    dU = X.T.dot(dpre)
    return loss, dW, dU, dv
