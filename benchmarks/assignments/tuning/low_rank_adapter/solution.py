import numpy as np


def run_forward(x, W, A, B, alpha):
    s = alpha / B.shape[0]
    merged = W + s * A.dot(B)
    z = x.dot(merged)
    inner = np.sqrt(2.0 / np.pi) * (z + 0.044715 * z**3)
    cdf = 0.5 * (1.0 + np.tanh(inner))
    out = z * cdf
    return out, (x, A, B, s, merged, z, inner, cdf)


def run_backward(dout, cache):
    x, A, B, s, merged, z, inner, cdf = cache
    dcdf = dout * z
    dinner = 0.5 * dcdf * (1 - np.tanh(inner) ** 2)
    dz = dout * cdf + dinner * np.sqrt(2.0 / np.pi) * (1 + 0.134145 * z**2)
    dmerged = x.T.dot(dz)
    dx = dz.dot(merged.T)
    dA = s * dmerged.dot(B.T)
    dB = s * A.T.dot(dmerged)
    return dx, dA, dB
