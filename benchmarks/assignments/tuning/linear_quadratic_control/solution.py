import numpy as np


def compute_rollout_cost(K, x0, A, B, effort, horizon):
    X = np.zeros((horizon + 1, len(x0)))
    U = np.zeros((horizon, K.shape[0]))
    X[0] = x0
    for t in range(horizon):
        U[t] = -np.tanh(K.dot(X[t]))
        X[t + 1] = A.dot(X[t]) + B.dot(U[t])
    J = np.sum(X[1:] ** 2) + effort * np.sum(U**2)

    costate = 2 * X
    costate[0] = 0
    G = np.zeros_like(U)
    for t in range(horizon - 1, -1, -1):
        dU = 2 * effort * U[t] + costate[t + 1].dot(B)
        G[t] = dU * (U[t] ** 2 - 1)
        costate[t] += costate[t + 1].dot(A) + G[t].dot(K)
    return J, G.T.dot(X[:-1]), costate[0]
