import numpy as np


def network_loss(W1, b1, W2, b2, X, y, reg):
    N = X.shape[0]
    z1 = X.dot(W1) + b1
    a1 = np.maximum(0, z1)
    z2 = a1.dot(W2) + b2
    shifted = z2 - np.max(z2, axis=1, keepdims=True)
    exps = np.exp(shifted)
    probs = exps / np.sum(exps, axis=1, keepdims=True)
    correct = -np.log(probs[np.arange(N), y])
    data_loss = np.sum(correct) / N
    reg_loss = 0.5 * reg * np.sum(W1 * W1) + 0.5 * reg * np.sum(W2 * W2)
    loss = data_loss + reg_loss

    dz2 = probs.copy()
    dz2[np.arange(N), y] -= 1
    dz2 /= N
    dW2 = np.dot(a1.T, dz2)
    db2 = np.sum(dz2, axis=0)
    da1 = np.dot(dz2, W2.T)
    dz1 = da1 * (z1 > 0)
    dW1 = np.dot(X.T, dz1)
    db1 = np.sum(dz1, axis=0)
    dW2 += reg * W2
    dW1 += reg * W1
    return loss, dW1, db1, dW2, db2
