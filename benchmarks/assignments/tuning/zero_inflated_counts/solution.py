import numpy as np


def compute_count_loss(w, v, r, X, counts):
    ll, dr = 0.0, 0.0
    dw, dv = np.zeros_like(w), np.zeros_like(v)
    for x, k in zip(X, counts, strict=True):
        rate = np.exp(x @ w)
        pi = 1 / (1 + np.exp(-x @ v))
        ratio = r / (r + rate)
        if k == 0:
            nb_zero = ratio**r
            p_zero = pi + (1 - pi) * nb_zero
            ll += np.log(p_zero)
            factor = (1 - pi) * nb_zero / p_zero
            dw -= factor * ratio * rate * x
            dv += pi * (1 - pi) * (1 - nb_zero) / p_zero * x
            dr += factor * (np.log(ratio) + 1 - ratio)
        else:
            steps = np.arange(k)
            ll += np.sum(np.log((r + steps) / (steps + 1)))
            ll += np.log(1 - pi) + r * np.log(ratio) + k * np.log(1 - ratio)
            dw += (k - (k + r) * (1 - ratio)) * x
            dv -= pi * x
            dr += np.sum(1 / (r + steps)) + np.log(ratio) + 1 - (r + k) / (r + rate)
    scale = -1 / len(X)
    return scale * ll, scale * dw, scale * dv, scale * dr
