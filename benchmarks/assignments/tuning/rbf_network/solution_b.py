import numpy as np


def evaluate_gaussian(x, center, width):
    distance = np.linalg.norm(x - center)
    return np.exp(-0.5 * (distance / width) ** 2)


def compute_loss(C, sigma, W, b, X, Y):
    sample_count, center_count = len(X), len(C)
    loss = 0.0
    dC, dsigma = np.zeros_like(C), np.zeros_like(sigma)
    dW, db = np.zeros_like(W), np.zeros_like(b)

    for i in range(sample_count):
        phi = np.zeros(center_count)
        for k in range(center_count):
            phi[k] = evaluate_gaussian(X[i], C[k], sigma[k])
        error = phi @ W + b - Y[i]
        loss += 0.5 * np.dot(error, error)

        delta = error / sample_count
        db += delta
        for k in range(center_count):
            dW[k] += phi[k] * delta
            dphi = np.dot(W[k], delta)
            diff = X[i] - C[k]
            dC[k] += dphi * phi[k] * diff / sigma[k] ** 2
            dsigma[k] += dphi * phi[k] * np.dot(diff, diff) / sigma[k] ** 3
    return loss / sample_count, dC, dsigma, dW, db
