import numpy as np
from scipy.special import gammaln, psi


def compute_beta_loss(w, v, X, Z, y):
    n = y.size
    mean = 1 / (1 + np.exp(-X.dot(w)))
    precision = np.exp(Z.dot(v))
    p = mean * precision
    q = precision - p
    ll = gammaln(precision) - gammaln(p) - gammaln(q)
    ll += (p - 1) * np.log(y) + (q - 1) * np.log(1 - y)

    y_star = np.log(y / (1 - y))
    mu_star = psi(p) - psi(q)
    score_mean = precision * (y_star - mu_star)
    score_precision = mean * (y_star - mu_star) + np.log(1 - y) - psi(q) + psi(precision)
    dw = -X.T.dot(score_mean * mean * (1 - mean)) / n
    dv = -Z.T.dot(score_precision * precision) / n
    return -ll.sum() / n, dw, dv
