import numpy as np


def compute_rate(h, design, mask):
    selected = h[mask]
    slope = selected * (1 - selected)
    return np.mean(selected), design[mask].T @ slope / len(selected)


def compute_fair_loss(w, b, X, y, group, strength):
    m = len(y)
    design = np.hstack([np.ones((m, 1)), X])
    theta = np.append(b, w)
    h = 1 / (1 + np.exp(-design @ theta))
    J = -np.log(np.where(y == 1, h, 1 - h)).sum() / m
    grad = design.T @ (h - y) / m

    tpr1, dtpr1 = compute_rate(h, design, (y == 1) & (group == 1))
    tpr0, dtpr0 = compute_rate(h, design, (y == 1) & (group == 0))
    fpr1, dfpr1 = compute_rate(h, design, (y == 0) & (group == 1))
    fpr0, dfpr0 = compute_rate(h, design, (y == 0) & (group == 0))
    J += strength * ((tpr1 - tpr0) ** 2 + (fpr1 - fpr0) ** 2)
    grad += 2 * strength * (tpr1 - tpr0) * (dtpr1 - dtpr0)
    grad += 2 * strength * (fpr1 - fpr0) * (dfpr1 - dfpr0)
    return J, grad[1:], grad[0]
