import math

import numpy as np


def compute_tobit_loss(w, b, log_sigma, X, y, limit):
    sigma = math.exp(log_sigma)
    m = X.shape[0]
    cost, grad_b, grad_sigma = 0.0, 0.0, 0.0
    grad_w = np.zeros(X.shape[1])
    for i in range(m):
        prediction = np.dot(w, X[i]) + b
        t = (prediction - y[i]) / sigma
        density = math.exp(-t * t / 2) / math.sqrt(2 * math.pi)
        if y[i] > limit:
            cost -= math.log(density / sigma)
            grad_t = t
            grad_sigma += 1 / sigma
        else:
            tail = 0.5 * math.erfc(t / math.sqrt(2))
            cost -= math.log(tail)
            grad_t = density / tail
        grad_w += grad_t * X[i] / sigma
        grad_b += grad_t / sigma
        grad_sigma -= grad_t * t / sigma
    return cost / m, grad_w / m, grad_b / m, sigma * grad_sigma / m
