from itertools import combinations, product

import numpy as np


def compute_discrepancy(W, b, source, target, sigma):
    groups = [
        (list(combinations(source, 2)), 1),
        (list(combinations(target, 2)), 1),
        (list(product(source, target)), -2),
    ]
    estimate = 0
    weight_grad = np.zeros(W.shape)
    bias_grad = np.zeros(W.shape[1])
    for pairs, factor in groups:
        for first, second in pairs:
            u = np.tanh(first @ W + b)
            v = np.tanh(second @ W + b)
            scaled = (u - v) / sigma
            term = factor * np.exp(-0.5 * np.dot(scaled, scaled)) / len(pairs)
            estimate += term
            dv = term * scaled / sigma
            left = -dv * (1 - u**2)
            right = dv * (1 - v**2)
            weight_grad += np.outer(first, left) + np.outer(second, right)
            bias_grad += left + right
    return estimate, weight_grad, bias_grad
