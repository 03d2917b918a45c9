"""Optimize a saturated linear feedback controller through a simulated rollout."""

import numpy as np

from grader import Assignment, Function, Part


def compute_rollout_cost(K, x0, A, B, effort, horizon):
    """Return the cost, dK and dx0.

    For t from 0 to horizon - 1, u[t] = tanh(-K @ x[t]) and x[t + 1] = A @ x[t] + B @ u[t].
    The cost is the sum over these t of x[t + 1] @ x[t + 1] + effort * u[t] @ u[t].
    """
    xs, us, cost = [x0], [], 0.0
    for _ in range(horizon):
        us.append(np.tanh(-K @ xs[-1]))
        xs.append(A @ xs[-1] + B @ us[-1])
        cost += xs[-1] @ xs[-1] + effort * us[-1] @ us[-1]
    dK, dx = np.zeros_like(K), np.zeros_like(x0)
    for t in reversed(range(horizon)):
        dx = dx + 2 * xs[t + 1]
        dz = (B.T @ dx + 2 * effort * us[t]) * (1 - us[t] ** 2)
        dK -= np.outer(dz, xs[t])
        dx = A.T @ dx - K.T @ dz
    return cost, dK, dx


def draw_inputs(draw):
    return {
        "K": draw.normal((2, 3)) * 0.4,
        "x0": draw.normal(3),
        "A": 0.7 * np.eye(3) + 0.2 * draw.normal((3, 3)),
        "B": draw.normal((3, 2)) / 2,
        "effort": 0.3,
        "horizon": 4,
    }


cost = Function(compute_rollout_cost, ["cost", "dK", "dx0"], ["K", "x0"])
parts = [
    Part("cost", "Rollout cost", 30, cost, draw_inputs, ["cost"]),
    Part("state", "Initial state gradient", 30, cost, draw_inputs, ["dx0"]),
    Part("gain", "Feedback gain gradient", 40, cost, draw_inputs, ["dK"]),
]
assignment = Assignment("linear_quadratic_control", parts)
