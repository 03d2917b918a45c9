import numpy as np


def run_fourier_forward(x, Wr, Wi, S):
    L = x.shape[0]
    angles = 2 * np.pi * np.outer(np.arange(Wr.shape[0]), np.arange(L)) / L
    cos, sin = np.cos(angles), np.sin(angles)
    xr = (cos @ x)[:, :, None]
    xi = (-sin @ x)[:, :, None]
    yr = np.sum(xr * Wr - xi * Wi, axis=1)
    yi = np.sum(xr * Wi + xi * Wr, axis=1)
    pre = (cos.T @ yr - sin.T @ yi) / L + x @ S
    return np.tanh(pre), (x, Wr, Wi, S, cos, sin, xr, xi, pre)


def run_fourier_backward(dout, cache):
    x, Wr, Wi, S, cos, sin, xr, xi, pre = cache
    dpre = dout * (1 - np.tanh(pre) ** 2)
    dS = x.T @ dpre
    dyr = (cos @ dpre / len(x))[:, None, :]
    dyi = (-sin @ dpre / len(x))[:, None, :]
    dWr = xr * dyr + xi * dyi
    dWi = xr * dyi - xi * dyr
    dxr = np.sum(dyr * Wr + dyi * Wi, axis=2)
    dxi = np.sum(dyi * Wr - dyr * Wi, axis=2)
    dx = cos.T @ dxr - sin.T @ dxi + dpre @ S.T
    return dx, dWr, dWi, dS
