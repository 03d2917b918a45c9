import numpy as np


def run_fuzzy_forward(X, centers, widths, A, b):
    offset = X[:, np.newaxis, :] - centers[np.newaxis, :, :]
    membership = widths**2 / (widths**2 + offset**2)
    firing = membership.prod(axis=-1)
    total = firing.sum(axis=1)
    rule_out = X @ A.T + b
    weighted = (firing * rule_out).sum(axis=1)
    return weighted / total, (X, widths, offset, membership, firing, total, rule_out, weighted)


def run_fuzzy_backward(dout, cache):
    X, widths, offset, membership, firing, total, rule_out, weighted = cache
    dweighted = dout / total
    dtotal = -dout * weighted / total**2
    drule = dweighted[:, None] * firing
    dA = drule.T @ X
    db = drule.sum(axis=0)
    dfiring = dweighted[:, None] * rule_out + dtotal[:, None]
    dmembership = (dfiring * firing)[:, :, None] / membership
    denominator = (widths**2 + offset**2) ** 2
    dcenters = np.sum(dmembership * 2 * widths**2 * offset / denominator, axis=0)
    dwidths = np.sum(dmembership * 2 * widths * offset**2 / denominator, axis=0)
    return dcenters, dwidths, dA, db
