import numpy as np


def run_forward(X, W, a_self, a_neighbor, A):
    h = X @ W
    out = np.zeros_like(h)
    nodes = []
    for i in range(len(X)):
        neighbors = np.nonzero(A[i])[0]
        e = h[neighbors] @ a_neighbor + h[i] @ a_self
        weights = np.exp(np.where(e > 0, e, 0.2 * e))
        weights = weights / weights.sum()
        out[i] = weights @ h[neighbors]
        nodes.append((neighbors, e, weights))
    return out, (X, W, a_self, a_neighbor, h, out, nodes)


def run_backward(dout, cache):
    X, W, a_self, a_neighbor, h, out, nodes = cache
    g_h = np.zeros_like(h)
    g_self, g_neighbor = np.zeros_like(a_self), np.zeros_like(a_neighbor)
    for i, (neighbors, e, weights) in enumerate(nodes):
        for index, j in enumerate(neighbors):
            g_e = weights[index] * (dout[i] @ (h[j] - out[i]))
            if e[index] <= 0:
                g_e *= 0.2
            g_self += g_e * h[i]
            g_neighbor += g_e * h[j]
            g_h[i] += g_e * a_self
            g_h[j] += g_e * a_neighbor + weights[index] * dout[i]
    return g_h @ W.T, X.T @ g_h, g_self, g_neighbor
