import math

import numpy as np


def evaluate_cdf(theta, k, score):
    if k < 0:
        return 0.0
    if k >= len(theta):
        return 1.0
    return 0.5 * (1 + math.tanh((theta[k] - score) / 2))


def compute_ordinal_loss(W, b, v, theta, X, y, lam):
    weight = 1 / X.shape[0]
    cost = lam * (np.linalg.norm(W) ** 2 + np.linalg.norm(v) ** 2) / 2
    grad_W, grad_v = lam * W, lam * v
    grad_b, grad_theta = np.zeros(len(b)), np.zeros(len(theta))
    for i in range(X.shape[0]):
        k = int(y[i])
        activation = np.log(1 + np.exp(X[i].dot(W) + b))
        score = activation.dot(v)
        high = evaluate_cdf(theta, k, score)
        low = evaluate_cdf(theta, k - 1, score)
        cost -= weight * math.log(high - low)
        if k < len(theta):
            grad_theta[k] -= weight * (high - high**2) / (high - low)
        if k > 0:
            grad_theta[k - 1] += weight * (low - low**2) / (high - low)
        grad_score = weight * (1 - high - low)
        grad_v += grad_score * activation
        delta = grad_score * v
        delta *= 1 - np.exp(-activation)
        grad_b += delta
        grad_W += X[i][:, np.newaxis] * delta
    return cost, grad_W, grad_b, grad_v, grad_theta
