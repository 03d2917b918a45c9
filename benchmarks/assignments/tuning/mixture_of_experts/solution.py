import numpy as np


def compute_mixture_loss(G, E, X, Y, balance):
    batch_size = X.shape[0]
    expert_count = G.shape[1]
    logits = X @ G
    shifted = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    pi = shifted / np.sum(shifted, axis=1, keepdims=True)
    expert_out = X @ E  # (K, N, M)
    weights = pi.T[:, :, None]
    pred = np.sum(weights * expert_out, axis=0)
    usage = np.sum(pi, axis=0) / batch_size
    mse = 0.5 * np.sum((pred - Y) ** 2) / batch_size
    aux = balance * expert_count * np.dot(usage, usage)

    dpred = (pred - Y) / batch_size
    dE = X.T @ (weights * dpred)
    dpi = np.sum(expert_out * dpred, axis=2).T
    dusage = 2 * balance * expert_count * usage
    dpi += dusage / batch_size
    weighted = pi * dpi
    dlogits = weighted - pi * np.sum(weighted, axis=1, keepdims=True)
    dG = X.T @ dlogits
    return mse + aux, dG, dE
