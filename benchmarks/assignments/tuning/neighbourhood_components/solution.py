import numpy as np


def compute_loss(W, b, A, X, y):
    n = X.shape[0]
    hidden = np.tanh(X @ W + b)
    Z = hidden @ A
    norms = np.sum(Z * Z, axis=1)
    distances = norms[:, None] + norms[None, :] - 2 * Z @ Z.T
    kernel = np.exp(-distances)
    np.fill_diagonal(kernel, 0.0)
    P = kernel / np.sum(kernel, axis=1, keepdims=True)
    mask = np.equal.outer(y, y).astype(float)
    p_correct = np.sum(mask * P, axis=1)
    loss = -np.sum(np.log(p_correct)) / n

    dP = -mask / p_correct[:, None] / n
    dlogits = P * (dP - np.sum(dP * P, axis=1, keepdims=True))
    S = -(dlogits + dlogits.T)
    dZ = 2 * (np.diag(S.sum(axis=1)) - S) @ Z
    dA = hidden.T @ dZ
    dpre = dZ @ A.T * (1 - hidden**2)
    dW = X.T @ dpre
    db = dpre.sum(axis=0)
    return loss, dW, db, dA
