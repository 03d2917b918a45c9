import math

import numpy as np


def evaluate_gaussian(value, mean, variance):
    return math.exp(-0.5 * (value - mean) ** 2 / variance) / math.sqrt(math.tau * variance)


def compute_loss(W, b, Wp, Wm, Ws, X, y):
    component_count = Wp.shape[1]
    grads = {
        "W": np.zeros_like(W),
        "b": np.zeros_like(b),
        "Wp": np.zeros_like(Wp),
        "Wm": np.zeros_like(Wm),
        "Ws": np.zeros_like(Ws),
    }
    total = 0.0
    for x, target in zip(X, y, strict=True):
        h = np.tanh(x @ W + b)
        weights = np.exp(h @ Wp)
        weights /= weights.sum()
        means = h @ Wm
        variances = np.exp(2 * (h @ Ws))
        densities = [
            evaluate_gaussian(target, means[k], variances[k]) for k in range(component_count)
        ]
        p = np.dot(weights, densities)
        total -= math.log(p)

        dh = np.zeros_like(h)
        for k in range(component_count):
            residual = target - means[k]
            ddensity = -weights[k] / p
            dlogit = weights[k] * (1 - densities[k] / p)
            dmean = ddensity * densities[k] * residual / variances[k]
            dscale = ddensity * densities[k] * (residual * residual / variances[k] - 1)
            grads["Wp"][:, k] += dlogit * h
            grads["Wm"][:, k] += dmean * h
            grads["Ws"][:, k] += dscale * h
            dh += dlogit * Wp[:, k]
            dh += dmean * Wm[:, k]
            dh += dscale * Ws[:, k]
        dh *= (1 - h) * (1 + h)
        grads["W"] += np.outer(x, dh)
        grads["b"] += dh

    for name in grads:
        grads[name] /= len(y)
    return total / len(y), grads["W"], grads["b"], grads["Wp"], grads["Wm"], grads["Ws"]
