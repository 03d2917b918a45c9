import numpy as np


def run_cayley_forward(x, M, alpha):
    skew = M - M.T
    plus = np.eye(M.shape[0]) + skew
    minus = np.eye(M.shape[0]) - skew
    rotation = np.linalg.solve(plus, minus)
    h = x @ rotation
    s = np.sin(h * alpha)
    out = h + s * s / alpha
    return out, (x, alpha, plus, rotation, h, s)


def run_cayley_backward(dout, cache):
    x, alpha, plus, rotation, h, s = cache
    ds = 2 * dout * s / alpha
    dphase = ds * np.cos(h * alpha)
    dalpha = (dphase * h).sum(axis=0) - (dout * s * s).sum(axis=0) / alpha**2
    dh = dout + dphase * alpha
    dx = dh @ rotation.T
    drotation = x.T @ dh
    dminus = np.linalg.solve(plus.T, drotation)
    dplus = -dminus @ rotation.T
    dskew = dplus - dminus
    dM = dskew - dskew.T
    return dx, dM, dalpha
