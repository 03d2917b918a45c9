import numpy as np
from scipy.special import logsumexp, softmax


def compute_choice_loss(beta, scales, features, nests, choices):
    groups = [np.flatnonzero(nests == k) for k in range(len(scales))]
    loss = 0.0
    dbeta = np.zeros_like(beta)
    dscales = np.zeros_like(scales)
    for x, chosen in zip(features, choices, strict=True):
        v = x @ beta
        c = nests[chosen]
        iv = np.array([logsumexp(v[g] / scales[k]) for k, g in enumerate(groups)])
        nest_probs = softmax(scales * iv)
        loss -= v[chosen] / scales[c] - iv[c] + np.log(nest_probs[c])
        dbeta -= x[chosen] / scales[c]
        dscales[c] += v[chosen] / scales[c] ** 2 - iv[c]
        for k, g in enumerate(groups):
            conditional = softmax(v[g] / scales[k])
            div = nest_probs[k] * scales[k]
            if k == c:
                div += 1 - scales[k]
            dbeta += div * (conditional @ x[g]) / scales[k]
            dscales[k] += nest_probs[k] * iv[k] - div * (conditional @ v[g]) / scales[k] ** 2
    n = len(choices)
    return loss / n, dbeta / n, dscales / n
