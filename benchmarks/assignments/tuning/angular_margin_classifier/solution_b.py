import math

import numpy as np


def compute_angle(a, b):
    return math.acos(a @ b / (np.linalg.norm(a) * np.linalg.norm(b)))


def differentiate_angle(a, b):
    """Return the gradient of the angle between a and b with respect to a."""
    rejection = b - (a @ b) / (a @ a) * a
    return -rejection / (np.linalg.norm(rejection) * np.linalg.norm(a))


def compute_margin_loss(X, W, y, scale, margin):
    losses = []
    dX = np.zeros(X.shape)
    dW = np.zeros(W.shape)
    for i, label in enumerate(y):
        angles = np.array([compute_angle(X[i], center) for center in W])
        angles[label] += margin
        exps = np.exp(scale * np.cos(angles))
        losses.append(math.log(exps.sum() / exps[label]))
        for c in range(len(W)):
            error = exps[c] / exps.sum() - (c == label)
            d_angle = -error * scale * math.sin(angles[c])
            dX[i] += d_angle * differentiate_angle(X[i], W[c])
            dW[c] += d_angle * differentiate_angle(W[c], X[i])
    return np.mean(losses), dX / len(y), dW / len(y)
