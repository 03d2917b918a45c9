import numpy as np


def compute_gram(A, B, gamma):
    distances = np.sum(A**2, axis=1)[:, None] + np.sum(B**2, axis=1) - 2 * A @ B.T
    return np.exp(-gamma * distances)


def compute_discrepancy(W, b, source, target, sigma):
    ns, nt = source.shape[0], target.shape[0]
    gamma = 0.5 / sigma**2
    S = np.tanh(source @ W + b)
    T = np.tanh(target @ W + b)
    Kss = (compute_gram(S, S, gamma) - np.eye(ns)) / (ns * (ns - 1))
    Ktt = (compute_gram(T, T, gamma) - np.eye(nt)) / (nt * (nt - 1))
    Kst = compute_gram(S, T, gamma) / (ns * nt)
    mmd = Kss.sum() + Ktt.sum() - 2 * Kst.sum()

    dS = Kss @ S - Kst @ T + (Kst.sum(axis=1) - Kss.sum(axis=1))[:, None] * S
    dT = Ktt @ T - Kst.T @ S + (Kst.sum(axis=0) - Ktt.sum(axis=1))[:, None] * T
    delta_s = 4 * gamma * dS * (1 - S**2)
    delta_t = 4 * gamma * dT * (1 - T**2)
    dW = source.T @ delta_s + target.T @ delta_t
    db = delta_s.sum(axis=0) + delta_t.sum(axis=0)
    return mmd, dW, db
