import itertools

import numpy as np


def compute_tsne_loss(W1, W2, X, P, nu):
    z = X.dot(W1)
    points = np.tanh(z).dot(W2)
    power = (nu + 1) / 2
    attraction = np.zeros(points.shape)
    repulsion = np.zeros(points.shape)
    cost, partition = 0.0, 0.0
    for i, j in itertools.permutations(range(len(X)), 2):
        delta = points[i] - points[j]
        u = 1 / (1 + delta.dot(delta) / nu)
        similarity = u**power
        partition += similarity
        cost += P[i, j] * np.log(P[i, j] / similarity)
        force = 4 * power * u * delta / nu
        attraction[i] += P[i, j] * force
        repulsion[i] += similarity * force
    cost += np.log(partition)
    g = attraction - repulsion / partition
    grad2 = np.tanh(z).T.dot(g)
    grad1 = X.T.dot(g.dot(W2.T) / np.cosh(z) ** 2)
    return cost, grad1, grad2
