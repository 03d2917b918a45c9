import numpy as np


def compute_softmax(logits):
    exponentials = np.exp(logits - np.max(logits))
    return exponentials / np.sum(exponentials)


def normalize_row(row, eps):
    sigma = np.sqrt(np.var(row) + eps)
    return (row - np.mean(row)) / sigma, sigma


def compute_loss(gamma, beta, W, b, X, y, eps):
    m, d = X.shape
    total_loss = 0.0
    grad_gamma, grad_beta = np.zeros(d), np.zeros(d)
    grad_W, grad_b = np.zeros_like(W), np.zeros_like(b)
    grad_X = np.zeros_like(X)
    for i in range(m):
        u, sigma = normalize_row(X[i], eps)
        h = gamma * u + beta
        p = compute_softmax(h @ W + b)
        total_loss -= np.log(p[y[i]])

        delta = p.copy()
        delta[y[i]] -= 1
        grad_W += np.outer(h, delta)
        grad_b += delta
        grad_h = W @ delta
        grad_gamma += grad_h * u
        grad_beta += grad_h
        jacobian = (np.eye(d) - 1 / d - np.outer(u, u) / d) / sigma
        grad_X[i] = jacobian @ (grad_h * gamma)
    return total_loss / m, grad_gamma / m, grad_beta / m, grad_W / m, grad_b / m, grad_X / m
