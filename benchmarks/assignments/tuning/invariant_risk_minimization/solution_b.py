import numpy as np
from scipy.special import expit


def compute_invariant_loss(w, b, X, y, environments, strength):
    signs = 2 * y - 1
    margins = signs * (np.dot(X, w) + b)
    sizes = np.bincount(environments)
    sample_weight = 1 / sizes[environments]
    miss = expit(-margins)

    erm = np.dot(sample_weight, np.log1p(np.exp(-margins)))
    g = -np.bincount(environments, weights=margins * miss) / sizes
    penalty = np.sum(np.square(g))

    derm = -miss
    dg = miss * (margins * (1 - miss) - 1)
    dmargins = sample_weight * (derm + 2 * strength * g[environments] * dg)
    dscores = signs * dmargins
    return erm + strength * penalty, np.dot(dscores, X), dscores.sum()
