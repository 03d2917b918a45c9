import numpy as np


def compute_choice_loss(beta, scales, features, nests, choices):
    n = features.shape[0]
    rows = np.arange(n)
    lam = scales[nests]
    utility = features @ beta
    e = np.exp(utility / lam)
    sums = np.stack([e[:, nests == k].sum(axis=1) for k in range(len(scales))], axis=1)
    powers = sums**scales
    total = powers.sum(axis=1, keepdims=True)
    chosen_nest = nests[choices]
    numerator = e[rows, choices] * sums[rows, chosen_nest] ** (scales[chosen_nest] - 1)
    loss = -np.mean(np.log(numerator / total[:, 0]))

    d_powers = powers / total
    d_powers[rows, chosen_nest] -= 1
    d_sums = d_powers * scales / sums
    d_sums[rows, chosen_nest] += 1 / sums[rows, chosen_nest]
    d_exponent = d_sums[:, nests] * e
    d_exponent[rows, choices] -= 1
    d_beta = np.tensordot(d_exponent / lam, features, axes=2) / n
    d_lam = -np.mean(d_exponent * utility, axis=0) / lam**2
    d_scales = np.mean(d_powers * np.log(sums), axis=0) + np.bincount(nests, weights=d_lam)
    return loss, d_beta, d_scales
