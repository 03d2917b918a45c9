import numpy as np


def compute_bits(code, log_scale):
    # The bin probability equals sinh(h) / (cosh(u) + cosh(h)).
    h = 0.5 / np.exp(log_scale)
    u = 2 * h * code
    bottom = np.cosh(u) + np.cosh(h)
    nats = np.log(bottom) - np.log(np.sinh(h))
    g_u = np.sinh(u) / bottom
    g_h = np.sinh(h) / bottom - 1 / np.tanh(h)
    g_code = 2 * h * g_u
    g_log_scale = -(g_u * u + g_h * h)
    factor = 1 / (len(code) * np.log(2))
    return factor * nats.sum(), factor * g_code, factor * g_log_scale.sum(axis=0)


def compute_codec_loss(E, D, log_scale, X, noise, tradeoff):
    code = noise + X.dot(E)
    bits, g_code, g_log_scale = compute_bits(code, log_scale)
    residual = X - code.dot(D)
    objective = bits + tradeoff * np.square(residual).mean()
    k = -2 * tradeoff / residual.size
    g_D = k * code.T.dot(residual)
    g_code = g_code + k * residual.dot(D.T)
    g_E = X.T.dot(g_code)
    return objective, g_E, g_D, g_log_scale
