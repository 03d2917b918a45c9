"""Feature selection with hard concrete gates and an expected L0 penalty."""

import numpy as np

from grader import Assignment, Function, Part


def compute_gated_loss(w, log_alpha, X, y, u, temperature, strength):
    """Return the loss, dw and dlog_alpha. u is uniform noise with the shape of X.

    s = sigmoid((log(u / (1 - u)) + log_alpha) / temperature), gates = clip(1.2 * s - 0.1, 0, 1),
    and the predictions are (X * gates) @ w. The loss is their mean squared error plus
    strength * sum(sigmoid(log_alpha + temperature * log(11))).
    """
    s = 1 / (1 + np.exp(-(np.log(u / (1 - u)) + log_alpha) / temperature))
    gates = np.clip(1.2 * s - 0.1, 0, 1)
    error = (X * gates) @ w - y
    active = 1 / (1 + np.exp(-log_alpha - temperature * np.log(11)))
    dy = 2 * error / len(y)
    ds = 1.2 * np.outer(dy, w) * X * ((gates > 0) & (gates < 1))
    dlog_alpha = np.sum(ds * s * (1 - s), axis=0) / temperature + strength * active * (1 - active)
    return np.mean(error**2) + strength * active.sum(), dy @ (X * gates), dlog_alpha


def draw_inputs(draw):
    return {
        "w": draw.normal(4),
        "log_alpha": draw.normal(4) * 0.7,
        "X": draw.normal((7, 4)),
        "y": draw.normal(7),
        "u": draw.uniform(0.03, 0.97, (7, 4)),
        "temperature": 0.66,
        "strength": 0.25,
    }


loss = Function(compute_gated_loss, ["loss", "dw", "dlog_alpha"], ["w", "log_alpha"])
parts = [
    Part("loss", "Loss", 30, loss, draw_inputs, ["loss"]),
    Part("weights", "Weight gradient", 25, loss, draw_inputs, ["dw"]),
    Part("gates", "Gate gradient", 45, loss, draw_inputs, ["dlog_alpha"]),
]
assignment = Assignment("hard_concrete_gates", parts)
