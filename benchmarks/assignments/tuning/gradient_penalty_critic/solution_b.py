import numpy as np


def evaluate_tanh(z):
    """Return tanh(z) and its first and second derivatives."""
    first = 1 / np.cosh(z) ** 2
    return np.tanh(z), first, -2 * np.tanh(z) * first


def compute_critic_loss(W, b, v, real, fake, mix, penalty):
    J = 0.0
    dW, db, dv = np.zeros(W.shape), np.zeros(b.shape), np.zeros(v.shape)
    for x_real, x_fake, epsilon in zip(real, fake, mix, strict=True):
        for x, sign in [(x_fake, 1), (x_real, -1)]:
            value, first, _ = evaluate_tanh(W.T @ x + b)
            J += sign * (v @ value)
            dv += sign * value
            db += sign * v * first
            dW += sign * np.outer(x, v * first)

        point = epsilon * x_real + (1 - epsilon) * x_fake
        _, first, second = evaluate_tanh(W.T @ point + b)
        g = W @ (v * first)
        excess = np.linalg.norm(g) - 1
        J += penalty * excess**2
        u = 2 * penalty * excess * g / np.linalg.norm(g)
        for j in range(len(v)):
            projection = u @ W[:, j]
            dv[j] += projection * first[j]
            db[j] += projection * v[j] * second[j]
            dW[:, j] += v[j] * (first[j] * u + projection * second[j] * point)
    count = len(mix)
    return J / count, dW / count, db / count, dv / count
