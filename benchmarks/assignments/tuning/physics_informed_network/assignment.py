"""A physics-informed network for the logistic differential equation."""

import numpy as np

from grader import Assignment, Function, Part


def compute_residual_loss(w, b, v, t, rate, u0, penalty):
    """Return the loss, dw, db and dv. t is a vector of collocation times.

    The network is u(t) = sum(v * tanh(w * t + b)), and u'(t) is its exact derivative.
    The loss is mean((u'(t) - rate * u(t) * (1 - u(t)))**2) + penalty * (u(0) - u0)**2.
    """
    H = np.tanh(np.outer(t, w) + b)
    S = 1 - H**2
    u = H @ v
    residual = S @ (v * w) - rate * u * (1 - u)
    h0 = np.tanh(b)
    initial_error = h0 @ v - u0
    loss = np.mean(residual**2) + penalty * initial_error**2
    dr = 2 * residual / len(t)
    du = -rate * (1 - 2 * u) * dr
    dinitial = 2 * penalty * initial_error
    dA = (np.outer(du, v) - 2 * H * np.outer(dr, v * w)) * S
    dw = t @ dA + v * (dr @ S)
    db = dA.sum(axis=0) + dinitial * v * (1 - h0**2)
    dv = du @ H + w * (dr @ S) + dinitial * h0
    return loss, dw, db, dv


def draw_inputs(draw):
    weights = {name: draw.normal(5) * 0.7 for name in ("w", "b", "v")}
    return weights | {"t": draw.uniform(0, 2, 8), "rate": 1.4, "u0": 0.3, "penalty": 0.0}


def draw_constrained_inputs(draw):
    return draw_inputs(draw) | {"penalty": 2.5}


loss = Function(compute_residual_loss, ["loss", "dw", "db", "dv"], gradient_of=["w", "b", "v"])
parts = [
    Part("loss", "Residual loss", 20, loss, draw_inputs, ["loss"]),
    Part("output", "Output gradient", 20, loss, draw_inputs, ["dv"]),
    Part("inner", "Hidden layer gradients", 40, loss, draw_inputs, ["dw", "db"]),
    Part("initial", "Initial condition", 20, loss, draw_constrained_inputs, builds_on="inner"),
]
assignment = Assignment("physics_informed_network", parts)
