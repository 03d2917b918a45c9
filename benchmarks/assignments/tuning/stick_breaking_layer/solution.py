import numpy as np


def run_stick_forward(x, W, b):
    fractions = 1.0 / (1.0 + np.exp(-x.dot(W) - b))
    N, K = fractions.shape
    probs = np.zeros((N, K + 1))
    remaining = np.ones(N)
    history = []
    for k in range(K):
        history.append(remaining)
        probs[:, k] = fractions[:, k] * remaining
        remaining = remaining - probs[:, k]
    probs[:, K] = remaining
    return probs, (x, W, fractions, history)


def run_stick_backward(dprobs, cache):
    x, W, fractions, history = cache
    dfractions = np.zeros_like(fractions)
    dremaining = dprobs[:, -1]
    for k in reversed(range(len(history))):
        dpiece = dprobs[:, k] - dremaining
        dfractions[:, k] = dpiece * history[k]
        dremaining = dremaining + dpiece * fractions[:, k]
    dlogits = dfractions * fractions * (1 - fractions)
    return dlogits.dot(W.T), x.T.dot(dlogits), np.sum(dlogits, axis=0)
