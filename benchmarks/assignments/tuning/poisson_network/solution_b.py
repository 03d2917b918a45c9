import numpy as np


def apply_softplus(z):
    return np.maximum(z, 0) + np.log(1 + np.exp(-np.abs(z)))


def compute_loss(W, b, v, X, counts, exposure, decay):
    total = 0.0
    gW, gb, gv = np.zeros_like(W), np.zeros_like(b), np.zeros_like(v)
    for x, k, t in zip(X, counts, exposure, strict=True):
        hidden = apply_softplus(W.T @ x + b)
        score = v @ hidden
        expected = t * np.exp(score)
        total += expected - k * (score + np.log(t))
        residual = expected - k
        gv += residual * hidden
        for j in range(len(v)):
            delta = residual * v[j] * (1 - np.exp(-hidden[j]))
            gW[:, j] += delta * x
            gb[j] += delta
    m = len(X)
    total /= m
    gb /= m
    for weight, gradient in ((W, gW), (v, gv)):
        gradient /= m
        gradient += decay * weight
        total += decay * np.square(weight).sum() / 2
    return total, gW, gb, gv
