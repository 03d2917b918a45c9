"""Exponential smoothing with a damped trend, fitted by backpropagation through time."""

import numpy as np

from grader import Assignment, Function, Part


def compute_forecast_loss(logits, initial, series):
    """Return loss, dlogits and dinitial. sigmoid(logits) holds alpha, beta and phi.

    initial holds the first level and trend.
    For each value y of series, forecast = level + phi * trend and error = y - forecast. Then level
    becomes forecast + alpha * error, and trend becomes phi * trend + alpha * beta * error.
    The loss is the mean squared error.
    """
    rates = 1 / (1 + np.exp(-logits))
    alpha, beta, phi = rates
    level, trend = initial
    T = len(series)
    errors, trends = np.zeros(T), np.zeros(T)
    for t in range(T):
        forecast = level + phi * trend
        errors[t], trends[t] = series[t] - forecast, trend
        level, trend = forecast + alpha * errors[t], phi * trend + alpha * beta * errors[t]
    dlevel, dtrend, drates = 0.0, 0.0, np.zeros(3)
    for t in reversed(range(T)):
        derror = 2 * errors[t] / T + alpha * (dlevel + beta * dtrend)
        dforecast = dlevel - derror
        drates[0] += errors[t] * (dlevel + beta * dtrend)
        drates[1] += errors[t] * alpha * dtrend
        drates[2] += trends[t] * (dforecast + dtrend)
        dlevel, dtrend = dforecast, phi * (dforecast + dtrend)
    return np.mean(errors**2), drates * rates * (1 - rates), np.array([dlevel, dtrend])


def draw_inputs(draw):
    series = np.cumsum(draw.normal(7) + 0.4)
    return {"logits": draw.normal(3) * 0.8, "initial": draw.normal(2), "series": series}


loss = Function(
    compute_forecast_loss, ["loss", "dlogits", "dinitial"], gradient_of=["logits", "initial"]
)
parts = [
    Part("loss", "Forecast loss", 30, loss, draw_inputs, ["loss"]),
    Part("initial", "Initial state gradient", 30, loss, draw_inputs, ["dinitial"]),
    Part("rates", "Smoothing rate gradients", 40, loss, draw_inputs, ["dlogits"]),
]
assignment = Assignment("damped_trend_smoothing", parts)
