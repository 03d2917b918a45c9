import numpy as np


def evaluate_pinball(prediction, target, tau):
    if prediction > target:
        return (1 - tau) * (prediction - target), 1 - tau
    return tau * (target - prediction), -tau


def compute_pinball_loss(W1, W2, b2, X, y, levels):
    total = 0
    g1, g2, gb = np.zeros_like(W1), np.zeros_like(W2), np.zeros(len(levels))
    for x, target in zip(X, y, strict=True):
        a = np.tanh(x @ W1)
        o = a @ W2 + b2
        delta = np.zeros(len(levels))
        prediction = o[0]
        for j, tau in enumerate(levels):
            if j > 0:
                prediction = prediction + np.log(1 + np.exp(o[j]))
            cost, derivative = evaluate_pinball(prediction, target, tau)
            total += cost
            delta[0] += derivative
            for i in range(1, j + 1):
                delta[i] += derivative * np.exp(o[i]) / (1 + np.exp(o[i]))
        gb += delta
        g2 += np.outer(a, delta)
        g1 += np.outer(x, (W2 @ delta) * (1 - a) * (1 + a))
    count = len(X) * len(levels)
    return total / count, g1 / count, g2 / count, gb / count
