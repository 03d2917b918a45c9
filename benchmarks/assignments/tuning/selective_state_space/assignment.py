"""A diagonal state space layer with an input-dependent step size."""

import numpy as np

from grader import Assignment, Function, Part


def run_scan_forward(x, h0, log_rate, Ws, B, C):
    """Return y with shape (T, K), and a cache. x is one sequence with shape (T, D).

    For each t, step = softplus(x[t] @ Ws), h = exp(-step * exp(log_rate)) * h + step * (x[t] @ B),
    and y[t] = h @ C. The state h is a vector whose initial value is h0.
    """
    Z = x @ Ws
    step, rate, drive = np.logaddexp(0, Z), np.exp(log_rate), x @ B
    decay = np.exp(-step * rate)
    states = [h0]
    for t in range(len(x)):
        states.append(decay[t] * states[-1] + step[t] * drive[t])
    H = np.array(states)
    return H[1:] @ C, (x, Ws, B, C, Z, step, rate, drive, decay, H)


def run_scan_backward(dy, cache):
    """Return dx, dh0, dlog_rate, dWs, dB and dC."""
    x, Ws, B, C, Z, step, rate, drive, decay, H = cache
    dH = dy @ C.T
    for t in reversed(range(len(x) - 1)):
        dH[t] += decay[t + 1] * dH[t + 1]
    dexponent = dH * H[:-1] * decay
    dZ = (dH * drive - dexponent * rate) / (1 + np.exp(-Z))
    ddrive = dH * step
    dlog_rate = -rate * np.sum(dexponent * step, axis=0)
    dx = dZ @ Ws.T + ddrive @ B.T
    return dx, decay[0] * dH[0], dlog_rate, x.T @ dZ, x.T @ ddrive, H[1:].T @ dy


def draw_inputs(draw):
    shapes = {"x": (6, 3), "h0": 4, "log_rate": 4, "Ws": (3, 4), "B": (3, 4), "C": (4, 2)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}


forward = Function(run_scan_forward, ["y"], cache="cache")
outputs = ["dx", "dh0", "dlog_rate", "dWs", "dB", "dC"]
backward = Function(run_scan_backward, outputs, forward=forward)
parts = [
    Part("forward", "Forward scan", 25, forward, draw_inputs),
    Part("projections", "Projection gradients", 25, backward, draw_inputs, ["dB", "dC"]),
    Part("dynamics", "Rate and step gradients", 30, backward, draw_inputs, ["dlog_rate", "dWs"]),
    Part("inputs", "Input and state gradients", 20, backward, draw_inputs, ["dx", "dh0"]),
]
assignment = Assignment("selective_state_space", parts)
