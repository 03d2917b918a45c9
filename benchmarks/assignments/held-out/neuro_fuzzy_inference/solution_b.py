import numpy as np


def evaluate_rules(x, c, sigma, A, b):
    mu = 1 / (1 + np.square((x - c) / sigma))
    w = np.prod(mu, axis=1)
    return mu, w / np.sum(w), A.dot(x) + b


def run_fuzzy_forward(X, centers, widths, A, b):
    y = np.zeros(len(X))
    for n in range(len(X)):
        _, w_bar, f = evaluate_rules(X[n], centers, widths, A, b)
        y[n] = w_bar.dot(f)
    return y, (X, centers, widths, A, b)


def run_fuzzy_backward(dout, cache):
    X, c, sigma, A, b = cache
    gc, gsigma, gA, gb = (np.zeros(p.shape) for p in (c, sigma, A, b))
    for n, x in enumerate(X):
        mu, w_bar, f = evaluate_rules(x, c, sigma, A, b)
        y = w_bar.dot(f)
        for r in range(len(b)):
            gb[r] += dout[n] * w_bar[r]
            gA[r] += dout[n] * w_bar[r] * x
            common = 2 * dout[n] * w_bar[r] * (f[r] - y)
            gc[r] += common * mu[r] * (x - c[r]) / sigma[r] ** 2
            gsigma[r] += common * (1 - mu[r]) / sigma[r]
    return gc, gsigma, gA, gb
