import numpy as np


def compute_loss(W1, b1, W2, b2, A, X, y, mask, weight_decay):
    n = A.shape[0]
    A_hat = A + np.identity(n)
    D_inv = np.diag(1.0 / np.sum(A_hat, axis=1))
    S = D_inv.dot(A_hat)

    Z1 = S.dot(X).dot(W1) + b1
    H = np.maximum(0, Z1)
    Z2 = S.dot(H).dot(W2) + b2
    exp_scores = np.exp(Z2 - np.max(Z2, axis=1, keepdims=True))
    probs = exp_scores / np.sum(exp_scores, axis=1, keepdims=True)

    labeled_count = np.sum(mask)
    data_loss = -np.sum(mask * np.log(probs[np.arange(n), y])) / labeled_count
    loss = data_loss + 0.5 * weight_decay * np.sum(W1 * W1)

    dZ2 = probs.copy()
    dZ2[np.arange(n), y] -= 1
    dZ2 = dZ2 * mask.reshape(-1, 1) / labeled_count
    dW2 = S.dot(H).T.dot(dZ2)
    db2 = np.sum(dZ2, axis=0)

    dH = S.T.dot(dZ2).dot(W2.T)
    dZ1 = dH * (Z1 > 0)
    dW1 = S.dot(X).T.dot(dZ1) + weight_decay * W1
    db1 = np.sum(dZ1, axis=0)
    return loss, dW1, db1, dW2, db2
