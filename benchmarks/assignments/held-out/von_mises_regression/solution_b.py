import math

import numpy as np
from scipy.special import i0, i1


def compute_angle_loss(W, v, X, theta):
    losses = []
    gW, gv = np.zeros(W.shape), np.zeros(v.shape)
    for i, row in enumerate(X):
        c, s = row @ W
        mean_angle = math.atan2(s, c)
        e = math.exp(row @ v)
        k = math.log1p(e)
        density = math.exp(k * math.cos(mean_angle - theta[i])) / (2 * math.pi * i0(k))
        losses.append(-math.log(density))
        g_angle = k * math.sin(mean_angle - theta[i])
        r2 = c * c + s * s
        gW[:, 0] -= g_angle * s / r2 * row
        gW[:, 1] += g_angle * c / r2 * row
        g_k = i1(k) / i0(k) - math.cos(mean_angle - theta[i])
        gv += g_k * e / (1 + e) * row
    return np.mean(losses), gW / len(X), gv / len(X)
