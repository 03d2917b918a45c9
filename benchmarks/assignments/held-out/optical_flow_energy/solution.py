import numpy as np


def compute_flow_energy(u, v, Ix, Iy, It, alpha, eps):
    residual = Ix * u + Iy * v + It
    rho = np.hypot(residual, eps)
    du = residual / rho * Ix
    dv = residual / rho * Iy

    ux, vx = u[:, 1:] - u[:, :-1], v[:, 1:] - v[:, :-1]
    uy, vy = u[1:] - u[:-1], v[1:] - v[:-1]
    mag_x = np.sqrt(ux**2 + vx**2 + eps**2)
    mag_y = np.sqrt(uy**2 + vy**2 + eps**2)
    energy = np.sum(rho) + alpha * (np.sum(mag_x) + np.sum(mag_y))

    wx, wy = alpha / mag_x, alpha / mag_y
    du[:, 1:] += wx * ux
    du[:, :-1] -= wx * ux
    du[1:] += wy * uy
    du[:-1] -= wy * uy
    dv[:, 1:] += wx * vx
    dv[:, :-1] -= wx * vx
    dv[1:] += wy * vy
    dv[:-1] -= wy * vy
    return energy, du, dv
