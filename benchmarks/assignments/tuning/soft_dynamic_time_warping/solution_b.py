import numpy as np


def list_predecessors(i, j):
    return [(a, b) for a, b in ((i - 1, j), (i, j - 1), (i - 1, j - 1)) if a >= 0 and b >= 0]


def align_sequences(x, y, gamma):
    table, minima = {}, {}
    for i in range(len(x)):
        for j in range(len(y)):
            previous = [table[cell] for cell in list_predecessors(i, j)]
            minima[i, j] = 0.0
            if previous:
                lowest = min(previous)
                total = sum(np.exp((lowest - value) / gamma) for value in previous)
                minima[i, j] = lowest - gamma * np.log(total)
            table[i, j] = minima[i, j] + np.dot(x[i] - y[j], x[i] - y[j])
    return table[len(x) - 1, len(y) - 1], (x, y, gamma, table, minima)


def backprop_alignment(ddistance, cache):
    x, y, gamma, table, minima = cache
    adjoint = dict.fromkeys(table, 0.0)
    adjoint[len(x) - 1, len(y) - 1] = 1.0
    grad_x, grad_y = np.zeros(x.shape), np.zeros(y.shape)
    for i, j in reversed(table):
        for cell in list_predecessors(i, j):
            adjoint[cell] += adjoint[i, j] * np.exp((minima[i, j] - table[cell]) / gamma)
        grad_x[i] += 2 * adjoint[i, j] * (x[i] - y[j])
        grad_y[j] += 2 * adjoint[i, j] * (y[j] - x[i])
    return ddistance * grad_x, ddistance * grad_y
