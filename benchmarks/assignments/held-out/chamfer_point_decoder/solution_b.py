import numpy as np


def find_nearest(query, candidates):
    squared = np.sum((candidates - query) ** 2, axis=1)
    index = np.argmin(squared)
    return index, squared[index]


def compute_chamfer_loss(W1, b1, W2, grid, cloud):
    net = np.dot(grid, W1) + b1
    active = net > 0
    hidden = net * active
    pred = np.dot(hidden, W2)
    n_pred, n_true = len(pred), len(cloud)
    g = np.zeros(pred.shape)
    accuracy, completeness = 0.0, 0.0
    for i in range(n_pred):
        j, d2 = find_nearest(pred[i], cloud)
        accuracy += d2
        g[i] += 2 / n_pred * (pred[i] - cloud[j])
    for j in range(n_true):
        i, d2 = find_nearest(cloud[j], pred)
        completeness += d2
        g[i] -= 2 / n_true * (cloud[j] - pred[i])
    g_net = np.dot(g, W2.T) * active
    chamfer = accuracy / n_pred + completeness / n_true
    return chamfer, np.dot(grid.T, g_net), g_net.sum(axis=0), np.dot(hidden.T, g)
