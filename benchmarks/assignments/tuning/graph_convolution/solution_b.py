import numpy as np


def list_neighbors(A):
    return [[node, *np.flatnonzero(A[node])] for node in range(len(A))]


def gather_messages(values, neighbors):
    return np.array([values[indices].mean(axis=0) for indices in neighbors])


def scatter_gradients(upstream, neighbors):
    result = np.zeros_like(upstream)
    for node, indices in enumerate(neighbors):
        for source in indices:
            result[source] += upstream[node] / len(indices)
    return result


def compute_loss(W1, b1, W2, b2, A, X, y, mask, weight_decay):
    neighbors = list_neighbors(A)
    hidden = gather_messages(X @ W1, neighbors) + b1
    hidden[hidden < 0] = 0
    scores = gather_messages(hidden @ W2, neighbors) + b2

    train_nodes = np.flatnonzero(mask)
    loss = 0.0
    dscores = np.zeros(scores.shape)
    for node in train_nodes:
        normalizer = np.exp(scores[node]).sum()
        loss += np.log(normalizer) - scores[node, y[node]]
        dscores[node] = np.exp(scores[node]) / normalizer
        dscores[node, y[node]] -= 1
    loss /= len(train_nodes)
    dscores /= len(train_nodes)

    dmessages = scatter_gradients(dscores, neighbors)
    dW2 = hidden.T @ dmessages
    dhidden = dmessages @ W2.T
    dhidden[hidden == 0] = 0
    dW1 = X.T @ scatter_gradients(dhidden, neighbors)

    loss += weight_decay * np.linalg.norm(W1) ** 2 / 2
    dW1 += weight_decay * W1
    return loss, dW1, dhidden.sum(axis=0), dW2, dscores.sum(axis=0)
