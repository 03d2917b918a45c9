"""Piecewise-linear regression with trainable knots and a log-cosh loss."""

import numpy as np

from grader import Assignment, Function, Part


def compute_spline_loss(line, jumps, knots, x, y, sharpness):
    """Return mean(log(cosh(f(x) - y))), dline, djumps and dknots.

    f(x) = line[0] + line[1] * x + sum over k of
    jumps[k] * log(1 + exp(sharpness * (x - knots[k]))) / sharpness.
    """
    Z = sharpness * (x[:, None] - knots)
    basis = np.logaddexp(0, Z) / sharpness
    residual = line[0] + line[1] * x + basis @ jumps - y
    df = np.tanh(residual) / len(x)
    dknots = -jumps * (df @ (1 / (1 + np.exp(-Z))))
    return np.mean(np.log(np.cosh(residual))), np.array([df.sum(), df @ x]), df @ basis, dknots


def draw_inputs(draw):
    return {
        "line": draw.normal(2) / 2,
        "jumps": draw.signed(0.3, 1, 3),
        "knots": np.sort(draw.uniform(-1.5, 1.5, 3)),
        "x": draw.uniform(-2, 2, 9),
        "y": draw.normal(9),
        "sharpness": 3.0,
    }


outputs = ["loss", "dline", "djumps", "dknots"]
loss = Function(compute_spline_loss, outputs, ["line", "jumps", "knots"])
parts = [
    Part("loss", "Loss", 30, loss, draw_inputs, ["loss"]),
    Part("coefficients", "Coefficient gradients", 35, loss, draw_inputs, ["dline", "djumps"]),
    Part("knots", "Knot gradient", 35, loss, draw_inputs, ["dknots"]),
]
assignment = Assignment("hinge_spline_regression", parts)
