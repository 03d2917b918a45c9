import numpy as np
from scipy.stats import norm


def compute_tobit_loss(w, b, log_sigma, X, y, limit):
    n = len(y)
    s = np.exp(log_sigma)
    mu = X @ w + b
    observed = y > limit

    residuals = y[observed] - mu[observed]
    ll_observed = norm.logpdf(residuals, scale=s).sum()
    alpha = (limit - mu[~observed]) / s
    ll_censored = norm.logcdf(alpha).sum()
    loss = -(ll_observed + ll_censored) / n

    mills = norm.pdf(alpha) / norm.cdf(alpha)
    dmu = np.zeros(n)
    dmu[observed] = -residuals / s**2
    dmu[~observed] = mills / s
    dlog_sigma = np.sum(1 - residuals**2 / s**2) + np.sum(mills * alpha)
    return loss, X.T @ dmu / n, dmu.mean(), dlog_sigma / n
