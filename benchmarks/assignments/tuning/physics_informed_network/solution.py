import numpy as np


def compute_residual_loss(w, b, v, t, rate, u0, penalty):
    N = len(t)
    z = t[:, None] * w + b
    h = np.tanh(z)
    h_prime = 1 - h**2
    h_second = -2 * h * h_prime
    u = np.sum(v * h, axis=1)
    u_t = np.sum(v * w * h_prime, axis=1)
    r = u_t - rate * u * (1 - u)
    u_initial = np.sum(v * np.tanh(b))
    loss = np.sum(r**2) / N + penalty * (u_initial - u0) ** 2

    du_t = (2 * r / N)[:, None]
    du = du_t * rate * (2 * u[:, None] - 1)
    dz = du * v * h_prime + du_t * v * w * h_second
    dv = np.sum(du * h + du_t * w * h_prime, axis=0)
    dw = np.sum(dz * t[:, None] + du_t * v * h_prime, axis=0)
    db = np.sum(dz, axis=0)

    du_initial = 2 * penalty * (u_initial - u0)
    dv += du_initial * np.tanh(b)
    db += du_initial * v * (1 - np.tanh(b) ** 2)
    return loss, dw, db, dv
