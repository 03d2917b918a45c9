import numpy as np


def compute_forecast_loss(logits, initial, series):
    p = np.exp(logits) / (1 + np.exp(logits))
    a, b, phi = p
    n = len(series)
    levels, slopes, forecasts = [initial[0]], [initial[1]], []
    for t in range(n):
        forecasts.append(levels[t] + phi * slopes[t])
        levels.append(a * series[t] + (1 - a) * forecasts[t])
        slopes.append(b * (levels[t + 1] - levels[t]) + (1 - b) * phi * slopes[t])
    residuals = np.array(forecasts) - series
    loss = np.sum(residuals**2) / n

    g_levels, g_slopes = np.zeros(n + 1), np.zeros(n + 1)
    g_a = g_b = g_phi = 0.0
    for t in range(n - 1, -1, -1):
        g_b += g_slopes[t + 1] * (levels[t + 1] - levels[t] - phi * slopes[t])
        g_levels[t + 1] += b * g_slopes[t + 1]
        g_a -= g_levels[t + 1] * residuals[t]
        g_forecast = 2 * residuals[t] / n + (1 - a) * g_levels[t + 1]
        g_damped = g_forecast + (1 - b) * g_slopes[t + 1]
        g_phi += g_damped * slopes[t]
        g_slopes[t] = g_damped * phi
        g_levels[t] = g_forecast - b * g_slopes[t + 1]
    g_logits = np.array([g_a, g_b, g_phi]) * p * (1 - p)
    return loss, g_logits, np.array([g_levels[0], g_slopes[0]])
