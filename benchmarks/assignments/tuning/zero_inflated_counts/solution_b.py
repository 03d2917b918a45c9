import numpy as np
from scipy.special import expit, psi
from scipy.stats import nbinom


def compute_count_loss(w, v, r, X, counts):
    N = X.shape[0]
    mean = np.exp(X @ w)
    zero_prob = expit(X @ v)
    success = r / (mean + r)
    pmf = nbinom.pmf(counts, r, success)
    is_zero = (counts == 0).astype(float)
    mixture = zero_prob * is_zero + (1 - zero_prob) * pmf
    loss = -np.log(mixture).sum() / N

    dmixture = -1 / (N * mixture)
    dzero_prob = dmixture * (is_zero - pmf)
    dlog_pmf = dmixture * (1 - zero_prob) * pmf
    dsuccess = dlog_pmf * (r / success - counts / (1 - success))
    dmean = -dsuccess * r / (mean + r) ** 2
    dr = np.sum(dlog_pmf * (psi(counts + r) - psi(r) + np.log(success)))
    dr += np.sum(dsuccess * mean / (mean + r) ** 2)
    dw = (dmean * mean) @ X
    dv = (dzero_prob * zero_prob * (1 - zero_prob)) @ X
    return loss, dw, dv, dr
