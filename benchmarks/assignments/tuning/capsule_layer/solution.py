import numpy as np


def run_capsule_forward(u, W, B):
    exp_B = np.exp(B - B.max(axis=1, keepdims=True))
    c = exp_B / exp_B.sum(axis=1, keepdims=True)
    u_hat = np.sum(u[:, :, None, :, None] * W[None], axis=3)
    s = np.sum(c[None, :, :, None] * u_hat, axis=1)
    squared_norm = np.sum(s**2, axis=-1, keepdims=True)
    scale = np.sqrt(squared_norm) / (1 + squared_norm)
    v = scale * s
    cache = (u, W, c, u_hat, s, squared_norm, scale)
    return v, cache


def run_capsule_backward(dv, cache):
    u, W, c, u_hat, s, squared_norm, scale = cache
    dscale = np.sum(dv * s, axis=-1, keepdims=True)
    dsquared_norm = dscale * scale * (0.5 / squared_norm - 1 / (1 + squared_norm))
    ds = dv * scale + 2 * s * dsquared_norm

    du_hat = c[None, :, :, None] * ds[:, None]
    dc = np.sum(u_hat * ds[:, None], axis=(0, 3))
    dB = c * dc - c * np.sum(dc * c, axis=1, keepdims=True)
    dW = np.einsum("bik,bijl->ijkl", u, du_hat)
    du = np.einsum("ijkl,bijl->bik", W, du_hat)
    return du, dW, dB
