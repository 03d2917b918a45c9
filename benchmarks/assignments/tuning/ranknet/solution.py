import numpy as np


def compute_sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def compute_ranking_loss(W1, b1, w2, X, relevance, sigma):
    n = X.shape[0]
    a1 = compute_sigmoid(np.dot(X, W1) + b1)
    scores = np.dot(a1, w2)
    i, j = np.nonzero(np.subtract.outer(relevance, relevance) > 0)
    P = compute_sigmoid(sigma * (scores[i] - scores[j]))
    loss = -np.mean(np.log(P))

    lambda_ij = sigma * (P - 1) / len(P)
    dscores = np.bincount(i, lambda_ij, n) - np.bincount(j, lambda_ij, n)
    dw2 = np.dot(dscores, a1)
    da1 = dscores.reshape(-1, 1) * w2
    dz1 = da1 * a1 * (1 - a1)
    dW1 = np.dot(X.T, dz1)
    db1 = np.sum(dz1, axis=0)
    return loss, dW1, db1, dw2
