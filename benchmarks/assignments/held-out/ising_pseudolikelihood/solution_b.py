import numpy as np


def compute_sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def compute_pseudolikelihood(A, h, S, penalty):
    d = len(h)
    cost = 0.0
    grad_A, grad_h = np.zeros((d, d)), np.zeros(d)
    for i in range(d):
        # Each node is a logistic regression on the other spins.
        others = np.arange(d) != i
        theta = (A[i, others] + A[others, i]) / 2
        design = S[:, others]
        y = (S[:, i] + 1) / 2
        p = compute_sigmoid(2 * (design @ theta + h[i]))
        cost -= np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
        cost += penalty * np.abs(theta).sum()
        error = 2 * (p - y) / len(y)
        grad_theta = design.T @ error + penalty * np.sign(theta)
        grad_A[i, others] += grad_theta / 2
        grad_A[others, i] += grad_theta / 2
        grad_h[i] = error.sum()
    return cost, grad_A, grad_h
