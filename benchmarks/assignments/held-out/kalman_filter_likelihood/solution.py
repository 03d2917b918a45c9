import numpy as np


def compute_filter_loss(a, q, r, y):
    T = len(y)
    mean, var = np.zeros(T + 1), np.ones(T + 1)
    gain, innovation, S = np.zeros(T), np.zeros(T), np.zeros(T)
    for t in range(T):
        var_pred = a * a * var[t] + q
        S[t] = var_pred + r
        gain[t] = var_pred / S[t]
        innovation[t] = y[t] - a * mean[t]
        mean[t + 1] = a * mean[t] + gain[t] * innovation[t]
        var[t + 1] = (1 - gain[t]) * var_pred
    loss = 0.5 * np.sum(np.log(S) + innovation**2 / S)

    da, dq, dr = 0.0, 0.0, 0.0
    g_mean, g_var = 0.0, 0.0
    for t in range(T - 1, -1, -1):
        K = gain[t]
        z = innovation[t] / S[t]
        g_S = 0.5 * (1 / S[t] - z**2)
        g_mean_pred = g_mean * (1 - K) - z
        g_var_pred = g_S + g_mean * z * (1 - K) + g_var * (1 - K) ** 2
        dr += g_S - g_mean * z * K + g_var * K**2
        dq += g_var_pred
        da += g_mean_pred * mean[t] + g_var_pred * 2 * a * var[t]
        g_mean = g_mean_pred * a
        g_var = g_var_pred * a * a
    return loss, da, dq, dr
