import numpy as np


def compute_filter_loss(a, q, r, y):
    # Each sensitivity vector holds the derivatives with respect to (a, q, r).
    unit_a, unit_q, unit_r = np.eye(3)
    x, P = 0.0, 1.0
    x_dot, P_dot = np.zeros(3), np.zeros(3)
    total, grad = 0.0, np.zeros(3)
    for measurement in y:
        x_dot = a * x_dot + x * unit_a
        P_dot = a**2 * P_dot + 2 * a * P * unit_a + unit_q
        x = a * x
        P = a**2 * P + q

        error = measurement - x
        precision = 1 / (P + r)
        precision_dot = -(precision**2) * (P_dot + unit_r)
        total += 0.5 * (precision * error**2 - np.log(precision))
        grad += 0.5 * (error**2 - 1 / precision) * precision_dot - precision * error * x_dot

        K = P * precision
        K_dot = P_dot * precision + P * precision_dot
        x_dot = (1 - K) * x_dot + K_dot * error
        P_dot = K_dot * r + K * unit_r
        x = x + K * error
        P = K * r
    return total, grad[0], grad[1], grad[2]
