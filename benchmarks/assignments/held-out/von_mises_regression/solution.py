import numpy as np
from scipy import special


def compute_angle_loss(W, v, X, theta):
    n = len(theta)
    raw = X @ W
    radius = np.linalg.norm(raw, axis=1, keepdims=True)
    direction = raw / radius
    target = np.column_stack([np.cos(theta), np.sin(theta)])
    cosine = np.sum(direction * target, axis=1)
    logit = X @ v
    kappa = np.log(1 + np.exp(logit))
    bessel = special.i0(kappa)
    loss = np.log(2 * np.pi) + np.mean(np.log(bessel) - kappa * cosine)

    tangent = target - cosine[:, None] * direction
    d_raw = -kappa[:, None] * tangent / radius
    dW = X.T @ d_raw / n
    dkappa = special.i1(kappa) / bessel - cosine
    dv = X.T @ (dkappa * special.expit(logit)) / n
    return loss, dW, dv
