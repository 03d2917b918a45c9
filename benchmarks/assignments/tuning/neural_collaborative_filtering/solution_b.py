import numpy as np


def compute_click_loss(P, Q, W, v, users, items, clicks):
    dim = Q.shape[1]
    gP, gQ, gW, gv = (np.zeros_like(array) for array in (P, Q, W, v))
    losses = []
    for u, i, clicked in zip(users, items, clicks, strict=True):
        pair = np.concatenate([P[u], Q[i]])
        hidden = np.maximum(0, pair.dot(W))
        joined = np.concatenate([P[u] * Q[i], hidden])
        sign = 2 * clicked - 1
        margin = sign * joined.dot(v)
        losses.append(np.log1p(np.exp(-margin)))

        g_logit = -sign / (1 + np.exp(margin)) / len(clicks)
        gv += g_logit * joined
        g_product = g_logit * v[:dim]
        g_hidden = np.where(hidden > 0, g_logit * v[dim:], 0)
        gW += np.outer(pair, g_hidden)
        g_pair = W.dot(g_hidden)
        gP[u] += g_pair[:dim] + g_product * Q[i]
        gQ[i] += g_pair[dim:] + g_product * P[u]
    return np.mean(losses), gP, gQ, gW, gv
