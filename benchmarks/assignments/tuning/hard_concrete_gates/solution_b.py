import numpy as np


def sample_gates(alpha, u, temperature):
    """Return the gates and their derivatives with respect to log(alpha)."""
    odds = (alpha * u / (1 - u)) ** (1 / temperature)
    value = 1.2 * odds / (1 + odds) - 0.1
    derivative = 1.2 * odds / (1 + odds) ** 2 / temperature
    clipped = value.clip(0, 1)
    return clipped, np.where(clipped == value, derivative, 0.0)


def compute_gated_loss(w, log_alpha, X, y, u, temperature, strength):
    n = len(X)
    alpha = np.exp(log_alpha)
    open_odds = alpha * 11**temperature
    cost = strength * np.sum(open_odds / (1 + open_odds))
    grad_alpha = strength * open_odds / (1 + open_odds) ** 2
    grad_w = np.zeros(len(w))
    for i in range(n):
        gate, derivative = sample_gates(alpha, u[i], temperature)
        residual = np.dot(w, gate * X[i]) - y[i]
        cost += residual**2 / n
        grad_w += 2 * residual * gate * X[i] / n
        grad_alpha += 2 * residual * w * X[i] * derivative / n
    return cost, grad_w, grad_alpha
