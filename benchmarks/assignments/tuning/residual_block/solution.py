import numpy as np


def compute_loss(W1, b1, W2, b2, X, Y):
    m = X.shape[0]

    # Forward pass
    z1 = np.dot(X, W1) + b1
    a1 = np.tanh(z1)
    branch = np.dot(a1, W2) + b2
    y_hat = branch + X
    diff = y_hat - Y
    cost = 0.5 * np.mean(np.sum(diff * diff, axis=1))

    # Backward pass
    grad_W2 = np.dot(a1.T, diff) / m
    grad_b2 = np.mean(diff, axis=0)
    grad_a1 = np.dot(diff, W2.T)
    delta1 = grad_a1 * (1 - a1) * (1 + a1)
    grad_W1 = np.dot(X.T, delta1) / m
    grad_b1 = np.mean(delta1, axis=0)
    grad_X = (np.dot(delta1, W1.T) + diff) / m

    return cost, grad_W1, grad_b1, grad_W2, grad_b2, grad_X
