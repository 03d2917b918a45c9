import numpy as np


def compute_hawkes_loss(mu, A, beta, times, marks, horizon):
    loss = horizon * np.sum(mu)
    dmu = np.full(len(mu), float(horizon))
    dA = np.zeros_like(A)
    dbeta = 0.0
    for i in range(len(times)):
        k = marks[i]
        intensity = mu[k]
        for j in range(i):
            intensity += A[k, marks[j]] * beta * np.exp(-beta * (times[i] - times[j]))
        loss -= np.log(intensity)
        dmu[k] -= 1 / intensity
        for j in range(i):
            dt = times[i] - times[j]
            e = np.exp(-beta * dt)
            dA[k, marks[j]] -= beta * e / intensity
            dbeta -= A[k, marks[j]] * (e - beta * dt * e) / intensity

        remaining = horizon - times[i]
        mass = 1 - np.exp(-beta * remaining)
        loss += A[:, k].sum() * mass
        dA[:, k] += mass
        dbeta += A[:, k].sum() * remaining * (1 - mass)
    return loss, dmu, dA, dbeta
