import numpy as np


def compute_covariance(H):
    return np.cov(H, rowvar=False)


def compute_coral_loss(W, v, Xs, ys, Xt, strength):
    ns, nt = len(Xs), len(Xt)
    inputs = np.vstack((Xs, Xt))
    A = np.tanh(inputs.dot(W))
    mismatch = compute_covariance(A[ns:]) - compute_covariance(A[:ns])
    residuals = ys - A[:ns].dot(v)
    cost = residuals.dot(residuals) / ns + strength * np.trace(mismatch.dot(mismatch)) / 4

    centering_s = (np.eye(ns) - 1 / ns) / (ns - 1)
    centering_t = (np.eye(nt) - 1 / nt) / (nt - 1)
    dA = np.zeros_like(A)
    dA[:ns] = -strength * centering_s.dot(A[:ns]).dot(mismatch)
    dA[ns:] = strength * centering_t.dot(A[ns:]).dot(mismatch)
    dA[:ns] -= 2 / ns * np.outer(residuals, v)
    grad_v = -2 / ns * residuals.dot(A[:ns])
    grad_W = inputs.T.dot(dA - dA * A * A)
    return cost, grad_W, grad_v
