import numpy as np


def run_lrn_forward(x, radius, k, alpha, beta):
    channel_count = x.shape[1]
    y = np.zeros_like(x)
    windows = []
    for c in range(channel_count):
        start = max(0, c - radius)
        stop = min(channel_count, c + radius + 1)
        total = k + alpha * (x[:, start:stop] ** 2).sum(axis=1)
        y[:, c] = x[:, c] / total**beta
        windows.append((start, stop, total))
    return y, {"input": x, "windows": windows, "alpha": alpha, "beta": beta}


def run_lrn_backward(dout, cache):
    a = cache["input"]
    exponent = cache["beta"]
    grad = np.zeros_like(a)
    for i, (start, stop, total) in enumerate(cache["windows"]):
        for j in range(start, stop):
            # partial is the derivative of output channel i with respect to input channel j.
            partial = -2 * cache["alpha"] * exponent * a[:, i] * a[:, j]
            if j == i:
                partial += total
            partial /= total ** (exponent + 1)
            grad[:, j] += dout[:, i] * partial
    return grad
