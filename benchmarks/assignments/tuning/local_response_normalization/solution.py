import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def sum_windows(values, radius):
    padded = np.pad(values, ((0, 0), (radius, radius), (0, 0), (0, 0)))
    return sliding_window_view(padded, 2 * radius + 1, axis=1).sum(axis=-1)


def run_lrn_forward(x, radius, k, alpha, beta):
    energy = sum_windows(np.square(x), radius)
    scale = k + alpha * energy
    denom = np.power(scale, beta)
    return x / denom, (x, scale, denom, radius, alpha, beta)


def run_lrn_backward(dout, cache):
    x, scale, denom, radius, alpha, beta = cache
    dx_direct = dout / denom
    ddenom = -dout * x / denom**2
    dscale = ddenom * beta * np.power(scale, beta - 1)
    dsquare = sum_windows(alpha * dscale, radius)
    return dx_direct + 2 * x * dsquare
