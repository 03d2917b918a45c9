import numpy as np


def run_forward(x, style, Wg, Wb, eps):
    centered = x - np.mean(x, axis=-1, keepdims=True)
    var = np.mean(centered**2, axis=-1, keepdims=True)
    normed = centered / np.sqrt(var + eps)
    gamma = np.exp(style @ Wg)[..., None]
    beta = (style @ Wb)[..., None]
    out = gamma * normed + beta
    return out, (centered, var, normed, gamma, style, Wg, Wb, eps)


def run_backward(dout, cache):
    centered, var, normed, gamma, style, Wg, Wb, eps = cache
    T = dout.shape[-1]
    dgamma = np.sum(dout * normed, axis=-1)
    dbeta = np.sum(dout, axis=-1)
    dlog_gamma = dgamma * gamma[..., 0]
    dWg = style.T @ dlog_gamma
    dWb = style.T @ dbeta
    dstyle = dlog_gamma @ Wg.T + dbeta @ Wb.T

    dnormed = dout * gamma
    dvar = -0.5 * np.sum(dnormed * centered, axis=-1, keepdims=True) * (var + eps) ** -1.5
    dcentered = dnormed / np.sqrt(var + eps) + 2 * centered * dvar / T
    dmean = -np.sum(dcentered, axis=-1, keepdims=True)
    dx = dcentered + dmean / T
    return dx, dstyle, dWg, dWb
