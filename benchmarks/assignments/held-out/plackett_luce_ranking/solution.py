import numpy as np


def compute_ranking_loss(W, v, X, order, top_k):
    pre = X @ W
    features = np.log1p(np.exp(pre))
    scores = features @ v

    loss = 0.0
    dscores = np.zeros(len(scores))
    for rank in range(top_k):
        candidates = order[rank:]
        probs = np.exp(scores[candidates] - scores[candidates].max())
        probs /= probs.sum()
        loss -= np.log(probs[0])
        dscores[candidates] += probs
        dscores[order[rank]] -= 1

    dv = dscores @ features
    dfeatures = dscores[:, None] * v[None, :]
    dpre = dfeatures * (1 - np.exp(-features))
    dW = X.T @ dpre
    return loss, dW, dv
