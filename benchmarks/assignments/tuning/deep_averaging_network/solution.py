import numpy as np


def compute_loss(E, W, b, U, tokens, lengths, y, smoothing):
    N, T = tokens.shape
    C = U.shape[1]
    valid = np.arange(T)[None, :] < lengths.reshape(-1, 1)
    counts = (np.eye(len(E))[tokens] * valid[..., None]).sum(axis=1)
    bow = counts / lengths.reshape(-1, 1)
    average = bow @ E
    z = average @ W + b
    h = np.maximum(z, 0) + np.exp(np.minimum(z, 0)) - 1
    logits = h @ U
    exps = np.exp(logits - logits.max(axis=1, keepdims=True))
    probs = exps / exps.sum(axis=1, keepdims=True)
    target = np.full((N, C), smoothing / C)
    target[np.arange(N), y] += 1 - smoothing
    loss = -np.mean(np.sum(target * np.log(probs), axis=1))

    dlogits = (probs - target) / N
    dU = h.T @ dlogits
    dh = dlogits @ U.T
    dz = dh * np.exp(np.minimum(z, 0))
    dW = average.T @ dz
    db = dz.sum(axis=0)
    daverage = dz @ W.T
    dE = bow.T @ daverage
    return loss, dE, dW, db, dU
