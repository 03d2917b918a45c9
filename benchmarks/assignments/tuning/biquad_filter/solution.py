import numpy as np


def compute_filter_loss(b, a, x, target):
    N = len(x)
    y = np.zeros(N)
    for n in range(N):
        for k in range(3):
            if n - k >= 0:
                y[n] += b[k] * x[n - k]
        for k in range(2):
            if n - k - 1 >= 0:
                y[n] -= a[k] * y[n - k - 1]
    error = np.tanh(y) - target
    power = np.dot(target, target)
    loss = np.dot(error, error) / power

    dy = 2 * error / power * (1 - np.tanh(y) ** 2)
    db, da, dx = np.zeros(3), np.zeros(2), np.zeros(N)
    for n in range(N - 1, -1, -1):
        for k in range(3):
            if n - k >= 0:
                db[k] += dy[n] * x[n - k]
                dx[n - k] += dy[n] * b[k]
        for k in range(2):
            if n - k - 1 >= 0:
                da[k] -= dy[n] * y[n - k - 1]
                dy[n - k - 1] -= dy[n] * a[k]
    return loss, db, da, dx
