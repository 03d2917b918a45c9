import numpy as np


def compute_hawkes_loss(mu, A, beta, times, marks, horizon):
    K = len(mu)
    # R is the decayed event count per type, and S is its derivative with respect to beta.
    R, S = np.zeros(K), np.zeros(K)
    grad_mu, grad_A, grad_beta = np.zeros(K), np.zeros((K, K)), 0.0
    log_lik, previous = 0.0, 0.0
    for t, kind in zip(times, marks, strict=True):
        gap = t - previous
        factor = np.exp(-beta * gap)
        S = factor * (S - gap * R)
        R = factor * R
        lam = mu[kind] + beta * A[kind].dot(R)
        log_lik += np.log(lam)
        grad_mu[kind] += 1 / lam
        grad_A[kind] += beta * R / lam
        grad_beta += A[kind].dot(R + beta * S) / lam
        R[kind] += 1
        previous = t
    gap = horizon - previous
    factor = np.exp(-beta * gap)
    exposure = np.bincount(marks, minlength=K) - factor * R
    log_lik -= np.sum(mu * horizon + A @ exposure)
    grad_beta += np.sum(A @ (factor * (S - gap * R)))
    return -log_lik, horizon - grad_mu, exposure[None, :] - grad_A, -grad_beta
