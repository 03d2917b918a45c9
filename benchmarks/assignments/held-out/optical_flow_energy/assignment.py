"""A variational optical flow energy with Charbonnier data and smoothness terms."""

import numpy as np

from grader import Assignment, Function, Part


def compute_flow_energy(u, v, Ix, Iy, It, alpha, eps):
    """Return energy, du and dv. The flow u, v and the image derivatives Ix, Iy, It are (H, W).

    The data term is the sum of sqrt((Ix * u + Iy * v + It)**2 + eps**2). Each pair of horizontal or
    vertical neighbors p, q adds alpha * sqrt((u[p] - u[q])**2 + (v[p] - v[q])**2 + eps**2).
    """
    r = Ix * u + Iy * v + It
    data = np.sqrt(r**2 + eps**2)
    flow = np.stack([u, v])
    energy, dflow = data.sum(), np.stack([Ix, Iy]) * r / data
    for axis in (1, 2):
        step = np.diff(flow, axis=axis)
        length = np.sqrt(np.sum(step**2, axis=0) + eps**2)
        energy += alpha * length.sum()
        dflow -= alpha * np.diff(step / length, axis=axis, prepend=0, append=0)
    return energy, dflow[0], dflow[1]


def draw_inputs(draw):
    arrays = {name: draw.normal((3, 4)) for name in ("u", "v", "Ix", "Iy", "It")}
    return arrays | {"alpha": 0.0, "eps": 0.3}


def draw_smoothed_inputs(draw):
    return draw_inputs(draw) | {"alpha": 0.6}


energy = Function(compute_flow_energy, ["energy", "du", "dv"], ["u", "v"])
parts = [
    Part("data", "Data term and its gradients", 35, energy, draw_inputs),
    Part("energy", "Total energy", 20, energy, draw_smoothed_inputs, ["energy"]),
    Part(
        "gradient",
        "Total gradients",
        45,
        energy,
        draw_smoothed_inputs,
        ["du", "dv"],
        builds_on="data",
    ),
]
assignment = Assignment("optical_flow_energy", parts)
