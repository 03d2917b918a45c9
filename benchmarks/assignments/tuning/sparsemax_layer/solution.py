import numpy as np


def apply_sparsemax(x, W, temperature):
    scores = np.dot(x, W)
    scaled = scores / temperature
    n, classes = scaled.shape
    descending = -np.sort(-scaled, axis=1)
    running = descending.cumsum(axis=1)
    ranks = np.arange(classes) + 1
    k = np.sum(1 + ranks * descending > running, axis=1)
    tau = (running[np.arange(n), k - 1] - 1) / k
    probs = np.clip(scaled - tau[:, None], 0, None)
    return probs, (x, W, temperature, scores, probs > 0, k)


def backprop_sparsemax(dout, cache):
    x, W, temperature, scores, mask, k = cache
    masked = np.where(mask, dout, 0)
    dtau = -masked.sum(axis=1)
    dscaled = masked + mask * (dtau / k)[:, None]
    dtemperature = -np.sum(dscaled * scores) / temperature**2
    dx = np.dot(dscaled, W.T) / temperature
    dW = np.dot(x.T, dscaled) / temperature
    return dx, dW, dtemperature
