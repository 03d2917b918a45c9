import numpy as np


def compute_clustering_loss(W, centroids, X, P, nu):
    n = len(X)
    emb = np.tanh(X.dot(W))
    sq_dist = (emb**2).sum(axis=1)[:, None] - 2 * emb.dot(centroids.T)
    sq_dist += (centroids**2).sum(axis=1)
    scores = -0.5 * (nu + 1) * np.log1p(sq_dist / nu)
    log_q = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
    loss = np.mean(np.sum(P * (np.log(P) - log_q), axis=1))

    dscores = (np.exp(log_q) - P) / n
    ddist = -0.5 * (nu + 1) * dscores / (nu + sq_dist)
    demb = 2 * (ddist.sum(axis=1)[:, None] * emb - ddist.dot(centroids))
    dcentroids = 2 * (ddist.sum(axis=0)[:, None] * centroids - ddist.T.dot(emb))
    dW = X.T.dot(demb * (1 - emb**2))
    return loss, dW, dcentroids
