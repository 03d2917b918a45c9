import numpy as np


def advance_temperature(temperature, rates):
    transfer = rates * (temperature[1:] - temperature[:-1])
    updated = temperature.copy()
    updated[:-1] += transfer
    updated[1:] -= transfer
    return updated, transfer


def compute_misfit(log_k, u0, observed, dt, step_count):
    rates = dt * np.exp(log_k)
    temperature = u0
    transfers = np.zeros((step_count, len(rates)))
    for t in range(step_count):
        temperature, transfers[t] = advance_temperature(temperature, rates)
    adjoint = temperature - observed
    loss = 0.5 * np.sum(adjoint**2)

    # The step is a symmetric operator, so the adjoint uses the same function.
    grad_log_k = np.zeros(len(rates))
    for t in reversed(range(step_count)):
        grad_log_k += transfers[t] * (adjoint[:-1] - adjoint[1:])
        adjoint, _ = advance_temperature(adjoint, rates)
    return loss, grad_log_k, adjoint
