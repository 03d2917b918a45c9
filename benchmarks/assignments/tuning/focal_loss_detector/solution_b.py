import math

import numpy as np

LEAK = 0.1


def evaluate_example(score, label, alpha, gamma):
    prob = 1 / (1 + math.exp(-score))
    if label == 1:
        correct, balance, direction = prob, alpha, 1
    else:
        correct, balance, direction = 1 - prob, 1 - alpha, -1
    ce = -math.log(correct)
    modulator = (1 - correct) ** gamma
    d_ce = prob - label
    d_modulator = -gamma * modulator * correct * direction
    return balance * modulator * ce, balance * (d_modulator * ce + modulator * d_ce)


def compute_focal_loss(W, b, u, X, y, alpha, gamma):
    count = len(X)
    cost = 0.0
    grad_W = np.zeros(W.shape)
    grad_b = np.zeros(len(b))
    grad_u = np.zeros(len(u))
    for i in range(count):
        net = X[i].dot(W) + b
        h = np.array([value if value > 0 else LEAK * value for value in net])
        example_cost, delta = evaluate_example(h.dot(u), y[i], alpha, gamma)
        cost += example_cost
        for j in range(len(u)):
            grad_u[j] += delta * h[j]
            delta_j = delta * u[j]
            if net[j] <= 0:
                delta_j *= LEAK
            grad_W[:, j] += delta_j * X[i]
            grad_b[j] += delta_j
    return cost / count, grad_W / count, grad_b / count, grad_u / count
