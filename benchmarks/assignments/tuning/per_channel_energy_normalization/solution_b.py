import numpy as np


def build_smoothing_matrix(frame_count, s):
    lag = np.arange(frame_count)[:, None] - np.arange(frame_count)
    matrix = np.tril(s * (1 - s) ** np.abs(lag))
    matrix[:, 0] /= s
    return matrix


def run_forward(E, alpha, delta, r, s):
    L = build_smoothing_matrix(E.shape[0], s)
    log_m = np.log(L @ E)
    normalized = np.exp(np.log(E) - alpha * log_m)
    compressed = (normalized + delta) ** r
    offset = delta**r
    return compressed - offset, (E, L, log_m, normalized, compressed, offset, alpha, delta, r)


def run_backward(dout, cache):
    E, L, log_m, normalized, compressed, offset, alpha, delta, r = cache
    shifted = normalized + delta
    g_log_compressed = dout * compressed
    g_log_offset = -np.sum(dout, axis=0) * offset
    g_r = np.sum(g_log_compressed * np.log(shifted), axis=0) + g_log_offset * np.log(delta)
    g_shifted = g_log_compressed * r / shifted
    g_delta = np.sum(g_shifted, axis=0) + g_log_offset * r / delta
    g_exponent = g_shifted * normalized
    g_alpha = -np.sum(g_exponent * log_m, axis=0)
    g_E = g_exponent / E - L.T @ (alpha * g_exponent * np.exp(-log_m))
    return g_E, g_alpha, g_delta, g_r
