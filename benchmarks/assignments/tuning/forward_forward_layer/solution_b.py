import numpy as np


def run_phase(theta, data, label, threshold):
    columns = data.T / np.linalg.norm(data.T, axis=0)
    m = columns.shape[1]
    augmented = np.vstack((np.ones(m), columns))
    Z = theta @ augmented
    A = Z * (Z > 0)
    score = np.einsum("ij,ij->j", A, A) - threshold
    cost = np.sum(np.logaddexp(0, score) - label * score) / m
    probability = 0.5 * (1 + np.tanh(score / 2))
    dZ = (probability - label) * 2 * A
    return cost, dZ @ augmented.T / m


def compute_goodness_loss(W, b, positive, negative, threshold):
    theta = np.column_stack((b, W.T))
    J = 0
    grad = np.zeros(theta.shape)
    for data, label in ((positive, 1), (negative, 0)):
        phase_cost, phase_grad = run_phase(theta, data, label, threshold)
        J += phase_cost
        grad += phase_grad
    return J, grad[:, 1:].T, grad[:, 0]
