import numpy as np
from scipy.linalg import cho_solve
from scipy.spatial.distance import cdist


def compute_evidence_loss(log_lengths, log_signal, log_noise, X, y):
    n, d = X.shape
    ell = np.exp(log_lengths)
    sf2 = np.exp(log_signal) ** 2
    sn2 = np.exp(log_noise) ** 2
    Kf = sf2 * np.exp(-0.5 * cdist(X / ell, X / ell, "sqeuclidean"))
    L = np.linalg.cholesky(Kf + sn2 * np.identity(n))
    a = cho_solve((L, True), y)
    nlml = 0.5 * y.dot(a) + np.sum(np.log(np.diag(L))) + 0.5 * n * np.log(2 * np.pi)

    Q = cho_solve((L, True), np.identity(n)) - np.outer(a, a)
    g_ell = np.zeros(d)
    for k in range(d):
        distances = np.subtract.outer(X[:, k], X[:, k]) ** 2
        g_ell[k] = 0.5 * np.trace(Q @ (Kf * distances)) / ell[k] ** 2
    g_signal = np.trace(Q @ Kf)
    g_noise = sn2 * np.trace(Q)
    return nlml, g_ell, g_signal, g_noise
