import numpy as np


def compute_operator_loss(Wb, Wt, bt, sensors, points, targets):
    augmented = np.column_stack([points, np.ones(len(points))])
    angles = augmented @ np.vstack([Wt, bt])
    T = np.sin(angles)
    grad_T = np.zeros_like(T)
    grad_Wb = np.zeros_like(Wb)
    total = 0.0
    for u, g in zip(sensors, targets, strict=True):
        beta = np.tanh(Wb.T @ u)
        residual = g - T @ beta
        distance = np.sqrt(residual @ residual)
        scale = 1 / (np.sqrt(g @ g) * len(sensors))
        total += scale * distance
        direction = -scale * residual / distance
        grad_T += np.outer(direction, beta)
        grad_Wb += np.outer(u, (direction @ T) * (1 - beta * beta))
    grad_trunk = augmented.T @ (grad_T * np.cos(angles))
    return total, grad_Wb, grad_trunk[:-1], grad_trunk[-1]
