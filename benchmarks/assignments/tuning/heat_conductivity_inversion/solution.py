import numpy as np


def compute_misfit(log_k, u0, observed, dt, step_count):
    n = len(u0)
    kappa = np.exp(log_k)
    D = np.eye(n - 1, n, k=1) - np.eye(n - 1, n)
    propagator = np.eye(n) - dt * D.T @ np.diag(kappa) @ D
    states = [u0]
    for _ in range(step_count):
        states.append(propagator @ states[-1])
    residual = states[-1] - observed
    J = 0.5 * residual @ residual

    lam = residual
    grad_propagator = np.zeros((n, n))
    for step in range(step_count, 0, -1):
        grad_propagator += np.outer(lam, states[step - 1])
        lam = propagator.T @ lam
    grad_kappa = -dt * np.diag(D @ grad_propagator @ D.T)
    return J, kappa * grad_kappa, lam
