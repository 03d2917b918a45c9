"""A neural ordinary differential equation, differentiated through the explicit Euler method."""

import numpy as np

from grader import Assignment, Function, Part


def compute_terminal_loss(A, c, Z0, targets, duration, step_count):
    """Return loss, dA, dc and dZ0. Each row of Z0 is an initial state.

    Integrate dz/dt = tanh(z @ A + t * c) from t = 0 to duration in step_count equal explicit Euler
    steps. The loss is the mean over rows of the squared distance from the final state to targets.
    """
    dt = duration / step_count
    Z, history = Z0, []
    for k in range(step_count):
        F = np.tanh(Z @ A + k * dt * c)
        history.append((k * dt, Z, F))
        Z = Z + dt * F
    loss = np.sum((Z - targets) ** 2) / len(Z)
    dZ = 2 * (Z - targets) / len(Z)
    dA, dc = np.zeros_like(A), np.zeros_like(c)
    for t, state, F in reversed(history):
        dS = dt * dZ * (1 - F**2)
        dA += state.T @ dS
        dc += t * dS.sum(0)
        dZ = dZ + dS @ A.T
    return loss, dA, dc, dZ


def draw_inputs(draw):
    shapes = {"A": (3, 3), "c": 3, "Z0": (5, 3), "targets": (5, 3)}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    return arrays | {"duration": 1.2, "step_count": 4}


loss = Function(compute_terminal_loss, ["loss", "dA", "dc", "dZ0"], ["A", "c", "Z0"])
parts = [
    Part("solver", "Euler solver and loss", 30, loss, draw_inputs, ["loss"]),
    Part("adjoint", "Initial state gradient", 30, loss, draw_inputs, ["dZ0"]),
    Part("parameters", "Parameter gradients", 40, loss, draw_inputs, ["dA", "dc"]),
]
assignment = Assignment("neural_ode", parts)
