import numpy as np


def compute_charbonnier(squared, eps):
    value = (squared + eps * eps) ** 0.5
    return value, 0.5 / value


def compute_flow_energy(u, v, Ix, Iy, It, alpha, eps):
    height, width = u.shape
    E = 0.0
    grad_u, grad_v = np.zeros((height, width)), np.zeros((height, width))
    for i in range(height):
        for j in range(width):
            error = It[i, j] + Ix[i, j] * u[i, j] + Iy[i, j] * v[i, j]
            psi, dpsi = compute_charbonnier(error**2, eps)
            E += psi
            grad_u[i, j] += 2 * dpsi * error * Ix[i, j]
            grad_v[i, j] += 2 * dpsi * error * Iy[i, j]
            for k, m in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                if 0 <= k < height and 0 <= m < width:
                    a, b = u[i, j] - u[k, m], v[i, j] - v[k, m]
                    psi, dpsi = compute_charbonnier(a * a + b * b, eps)
                    # The loop visits each pair twice.
                    E += alpha * psi / 2
                    grad_u[i, j] += 2 * alpha * dpsi * a
                    grad_v[i, j] += 2 * alpha * dpsi * b
    return E, grad_u, grad_v
