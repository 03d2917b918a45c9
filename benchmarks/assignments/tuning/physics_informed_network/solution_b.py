import numpy as np


def evaluate_network(w, b, v, time):
    """Return u, its time derivative, and their Jacobians with rows for w, b and v."""
    z = w * time + b
    sech2 = np.cosh(z) ** -2
    curvature = -2 * np.sinh(z) / np.cosh(z) ** 3
    value = v.dot(np.tanh(z))
    velocity = (v * w).dot(sech2)
    J_value = np.array([v * sech2 * time, v * sech2, np.tanh(z)])
    J_velocity = np.array([v * (sech2 + w * time * curvature), v * w * curvature, w * sech2])
    return value, velocity, J_value, J_velocity


def compute_residual_loss(w, b, v, t, rate, u0, penalty):
    loss = 0.0
    grad = np.zeros((3, w.size))
    for time in t:
        value, velocity, J_value, J_velocity = evaluate_network(w, b, v, time)
        error = velocity - rate * value + rate * value**2
        loss += error * error
        grad += error * (J_velocity - rate * J_value + 2 * rate * value * J_value)
    loss /= t.size
    grad /= t.size

    value, _, J_value, _ = evaluate_network(w, b, v, 0.0)
    loss += penalty * (value - u0) ** 2
    grad += penalty * (value - u0) * J_value
    grad *= 2
    return loss, grad[0], grad[1], grad[2]
