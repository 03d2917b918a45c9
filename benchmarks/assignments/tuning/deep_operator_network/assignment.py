"""Operator learning with a branch network, a trunk network and a relative error."""

import numpy as np

from grader import Assignment, Function, Part


def compute_operator_loss(Wb, Wt, bt, sensors, points, targets):
    """Return the loss, dWb, dWt and dbt. sensors is (N, M), points is (P, 2), targets is (N, P).

    The prediction for function n at point p is the inner product of tanh(sensors[n] @ Wb) and
    sin(points[p] @ Wt + bt). The loss is the mean over functions of
    norm(prediction - target) / norm(target).
    """
    branch = np.tanh(sensors @ Wb)
    phase = points @ Wt + bt
    trunk = np.sin(phase)
    E = branch @ trunk.T - targets
    errors, norms = np.linalg.norm(E, axis=1), np.linalg.norm(targets, axis=1)
    dE = E / (len(E) * errors * norms)[:, None]
    dphase = dE.T @ branch * np.cos(phase)
    dWb = sensors.T @ (dE @ trunk * (1 - branch**2))
    return np.mean(errors / norms), dWb, points.T @ dphase, dphase.sum(0)


def draw_inputs(draw):
    return {
        "Wb": draw.normal((5, 3)) / 2,
        "Wt": draw.normal((2, 3)),
        "bt": draw.normal(3),
        "sensors": draw.normal((4, 5)),
        "points": draw.uniform(-1, 1, (6, 2)),
        "targets": draw.normal((4, 6)),
    }


loss = Function(compute_operator_loss, ["loss", "dWb", "dWt", "dbt"], ["Wb", "Wt", "bt"])
parts = [
    Part("loss", "Relative error", 30, loss, draw_inputs, ["loss"]),
    Part("branch", "Branch gradient", 35, loss, draw_inputs, ["dWb"]),
    Part("trunk", "Trunk gradients", 35, loss, draw_inputs, ["dWt", "dbt"]),
]
assignment = Assignment("deep_operator_network", parts)
