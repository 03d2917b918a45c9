import numpy as np


def compute_loss(W, b, L, X, y):
    m = X.shape[0]
    dW, db, dL = np.zeros_like(W), np.zeros_like(b), np.zeros_like(L)
    Q = np.exp(L - L.max(axis=1, keepdims=True))
    Q /= Q.sum(axis=1, keepdims=True)
    loss = 0.0
    for x, label in zip(X, y, strict=True):
        gate = 1 / (1 + np.exp(-(W.T @ x + b)))
        # Heap order: node k has the children 2k + 1 and 2k + 2.
        value = np.zeros(7)
        value[3:] = Q[:, label]
        for k in (2, 1, 0):
            value[k] = gate[k] * value[2 * k + 1] + (1 - gate[k]) * value[2 * k + 2]
        loss -= np.log(value[0]) / m
        grad = np.zeros(7)
        grad[0] = -1 / (m * value[0])
        for k in range(3):
            grad[2 * k + 1] = grad[k] * gate[k]
            grad[2 * k + 2] = grad[k] * (1 - gate[k])
            delta = grad[k] * (value[2 * k + 1] - value[2 * k + 2]) * gate[k] * (1 - gate[k])
            dW[:, k] += delta * x
            db[k] += delta
        for leaf in range(4):
            weight = grad[3 + leaf] * Q[leaf, label]
            dL[leaf] -= weight * Q[leaf]
            dL[leaf, label] += weight
    return loss, dW, db, dL
