import numpy as np


def run_forward(x, style, Wg, Wb, eps):
    out = np.zeros(x.shape)
    records = {}
    for n, c in np.ndindex(x.shape[:2]):
        signal = x[n, c]
        sigma = (np.var(signal) + eps) ** 0.5
        unit = (signal - np.mean(signal)) / sigma
        gain = np.exp(style[n] @ Wg[:, c])
        out[n, c] = gain * unit + style[n] @ Wb[:, c]
        records[n, c] = (unit, sigma, gain)
    return out, (records, style, Wg, Wb)


def run_backward(dout, cache):
    records, style, Wg, Wb = cache
    dx, dstyle, dWg, dWb = (np.zeros(a.shape) for a in (dout, style, Wg, Wb))
    for (n, c), (unit, sigma, gain) in records.items():
        upstream = dout[n, c]
        size = len(unit)
        jacobian = np.eye(size) - (1 + np.outer(unit, unit)) / size
        dx[n, c] = gain / sigma * (jacobian @ upstream)
        g_scale = gain * (upstream @ unit)
        g_shift = upstream.sum()
        dWg[:, c] += g_scale * style[n]
        dWb[:, c] += g_shift * style[n]
        dstyle[n] += g_scale * Wg[:, c] + g_shift * Wb[:, c]
    return dx, dstyle, dWg, dWb
