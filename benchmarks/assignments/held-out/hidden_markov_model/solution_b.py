import numpy as np


def compute_density(x, means):
    return np.prod(np.exp(-((x - means) ** 2) / 2) / np.sqrt(2 * np.pi), axis=1)


def compute_hmm_loss(logits, means, prior, X):
    P = np.exp(logits - logits.max(axis=1, keepdims=True))
    P /= P.sum(axis=1, keepdims=True)
    predicted = prior
    history = []
    nll = 0.0
    for x in X:
        density = compute_density(x, means)
        c = predicted @ density
        belief = predicted * density / c
        nll -= np.log(c)
        history.append((x, density, c, belief))
        predicted = P.T @ belief

    dP = np.zeros_like(P)
    dmeans = np.zeros_like(means)
    dpredicted = np.zeros(len(prior))
    for x, density, c, belief in reversed(history):
        dP += np.outer(belief, dpredicted)
        dbelief = P @ dpredicted
        centered = dbelief - dbelief @ belief - 1
        dmeans += (centered * belief)[:, None] * (x - means)
        dpredicted = centered * density / c
    dlogits = P * (dP - np.sum(dP * P, axis=1, keepdims=True))
    return nll, dlogits, dmeans
