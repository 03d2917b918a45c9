import numpy as np


def run_spectral_forward(x, W, b, u):
    first = W @ u
    second = W.T @ first
    inv_sigma = np.sqrt((first @ first) / (second @ second))
    linear = x @ W
    cache = {"x": x, "W": W, "u": u, "first": first, "second": second}
    cache["inv_sigma"] = inv_sigma
    cache["linear"] = linear
    return linear * inv_sigma + b, cache


def run_spectral_backward(dout, cache):
    W, first, second = cache["W"], cache["first"], cache["second"]
    g_linear = dout * cache["inv_sigma"]
    # log(inv_sigma) = log|first| - log|second|
    g_log = (g_linear * cache["linear"]).sum()
    g_second = -g_log * second / (second @ second)
    g_first = g_log * first / (first @ first) + W @ g_second
    g_W = cache["x"].T @ g_linear + first[:, None] * g_second + g_first[:, None] * cache["u"]
    g_x = g_linear @ W.T
    return g_x, g_W, dout.sum(axis=0)
