"""Self-attention with one head."""

import numpy as np


def forward(X, Wq, Wk, Wv):
    Q, K, V = X @ Wq, X @ Wk, X @ Wv
    S = Q @ K.T / np.sqrt(Q.shape[1])
    E = np.exp(S - S.max(axis=1, keepdims=True))
    A = E / E.sum(axis=1, keepdims=True)
    return A @ V, (X, Wq, Wk, Wv, Q, K, V, A)


def backward(dout, cache):
    X, Wq, Wk, Wv, Q, K, V, A = cache
    scale = 1 / np.sqrt(Q.shape[1])
    dV = A.T @ dout
    dA = dout @ V.T
    inner = np.sum(dA * A, axis=1, keepdims=True)
    dS = A * (dA - inner)
    dQ = dS @ K * scale
    dK = dS.T @ Q * scale
    dX = dQ @ Wq.T + dK @ Wk.T + dV @ Wv.T
    return dX, X.T @ dQ, X.T @ dK, X.T @ dV


rng = np.random.default_rng(7)
LAYER = forward, backward, *(0.7 * rng.normal(size=(4, 4)) for _ in range(4))
