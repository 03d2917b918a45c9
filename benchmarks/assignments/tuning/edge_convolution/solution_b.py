import numpy as np


def run_forward(X, W_center, W_edge, b, neighbors):
    # tanh is increasing, so the maximum can be taken before it.
    W_self = W_center - W_edge
    projected = X @ W_edge
    candidates = projected[neighbors]
    argmax_nodes = np.take_along_axis(neighbors, candidates.argmax(axis=1), axis=1)
    z = X @ W_self + candidates.max(axis=1) + b
    return np.tanh(z), (X, W_self, W_edge, argmax_nodes, z)


def run_backward(dout, cache):
    X, W_self, W_edge, argmax_nodes, z = cache
    node_count, channel_count = z.shape
    dz = dout * (1 - np.tanh(z) ** 2)
    dprojected = np.zeros((node_count, channel_count))
    for c in range(channel_count):
        dprojected[:, c] = np.bincount(argmax_nodes[:, c], weights=dz[:, c], minlength=node_count)
    dW_self = X.T @ dz
    dW_edge = X.T @ dprojected - dW_self
    dX = dz @ W_self.T + dprojected @ W_edge.T
    return dX, dW_self, dW_edge, dz.sum(axis=0)
