import numpy as np


def compute_rating_loss(Q, Y, user_bias, item_bias, R, reg):
    dQ, dY = np.zeros(Q.shape), np.zeros(Y.shape)
    dbu, dbi = np.zeros(len(user_bias)), np.zeros(len(item_bias))
    squared_error = 0.0
    for u in range(R.shape[0]):
        rated = np.flatnonzero(R[u])
        norm = len(rated) ** -0.5
        profile = norm * Y[rated].sum(axis=0)
        s = 1 / (1 + np.exp(-(Q[rated] @ profile + user_bias[u] + item_bias[rated])))
        error = 4 * s + 1 - R[u, rated]
        squared_error += error @ error
        delta = 8 * error * s * (1 - s)
        dbu[u] = delta.sum()
        dbi[rated] += delta
        dQ[rated] += np.outer(delta, profile)
        dY[rated] += norm * (delta @ Q[rated])

    count = np.count_nonzero(R)
    rmse = np.sqrt(squared_error / count)
    scale = 1 / (2 * rmse * count)
    loss = rmse + 0.5 * reg * ((Q * Q).sum() + (Y * Y).sum())
    return loss, scale * dQ + reg * Q, scale * dY + reg * Y, scale * dbu, scale * dbi
