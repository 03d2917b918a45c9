import numpy as np
from scipy.special import logsumexp


def compute_hmm_loss(logits, means, prior, X):
    T, D = X.shape
    K = len(prior)
    log_trans = logits - logsumexp(logits, axis=1, keepdims=True)
    sq_dist = ((X[:, None, :] - means[None, :, :]) ** 2).sum(axis=-1)
    log_emit = -0.5 * (sq_dist + D * np.log(2 * np.pi))

    fwd = np.zeros((T, K))
    fwd[0] = np.log(prior) + log_emit[0]
    for t in range(1, T):
        fwd[t] = logsumexp(fwd[t - 1][:, None] + log_trans, axis=0) + log_emit[t]
    log_px = logsumexp(fwd[-1])

    bwd = np.zeros((T, K))
    xi = np.zeros((K, K))
    for t in reversed(range(T - 1)):
        message = log_trans + log_emit[t + 1] + bwd[t + 1]
        bwd[t] = logsumexp(message, axis=1)
        xi += np.exp(fwd[t][:, None] + message - log_px)
    gamma = np.exp(fwd + bwd - log_px)
    dlogits = np.exp(log_trans) * gamma[:-1].sum(axis=0)[:, None] - xi
    dmeans = gamma.sum(axis=0)[:, None] * means - gamma.T @ X
    return -log_px, dlogits, dmeans
