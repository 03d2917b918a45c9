import numpy as np


def compute_walk_loss(w, restart, features, source, target, step_count):
    n = features.shape[0]
    logits = np.dot(features, w)
    strength = np.log(1 + np.exp(logits))
    np.fill_diagonal(strength, 0)
    totals = strength.sum(axis=1)
    transition = strength / totals[:, None]

    ranks = np.zeros((step_count + 1, n))
    ranks[0, source] = 1
    for t in range(step_count):
        ranks[t + 1] = (1 - restart) * np.dot(transition.T, ranks[t])
        ranks[t + 1, source] += restart
    loss = -np.log(ranks[-1, target])

    dranks = np.zeros_like(ranks)
    dranks[-1, target] = -1 / ranks[-1, target]
    for t in range(step_count, 0, -1):
        dranks[t - 1] = (1 - restart) * np.dot(transition, dranks[t])
    flow = np.dot(ranks[:-1].T, dranks[1:])
    drestart = dranks[1:, source].sum() - np.sum(flow * transition)
    dtransition = (1 - restart) * flow
    dtotals = -np.sum(dtransition * strength, axis=1) / totals**2
    dstrength = dtransition / totals[:, None] + dtotals[:, None]
    np.fill_diagonal(dstrength, 0)
    dlogits = dstrength * np.exp(logits) / (1 + np.exp(logits))
    dw = np.sum(dlogits[:, :, None] * features, axis=(0, 1))
    return loss, dw, drestart
