"""The energy of a Morse pair potential with a smooth cutoff, and its gradients."""

import numpy as np

from grader import Assignment, Function, Part


def compute_energy(positions, depth, stiffness, r0, cutoff):
    """Return the energy, dpositions, ddepth, dstiffness and dr0. positions is (N, 3).

    A pair of atoms at a distance r < cutoff contributes once
    depth * (e**2 - 2 * e) * (1 + cos(pi * r / cutoff)) / 2, where e = exp(-stiffness * (r - r0)).
    """
    i, j = np.triu_indices(len(positions), 1)
    offsets = positions[i] - positions[j]
    r = np.linalg.norm(offsets, axis=1)
    angle = np.pi * np.minimum(r / cutoff, 1)
    envelope = (1 + np.cos(angle)) / 2
    e = np.exp(-stiffness * (r - r0))
    shape = e**2 - 2 * e
    dexponent = 2 * depth * envelope * (e**2 - e)
    dr = -stiffness * dexponent - depth * shape * np.sin(angle) * np.pi / (2 * cutoff)
    incidence = np.eye(len(positions))[i] - np.eye(len(positions))[j]
    dpositions = incidence.T @ (offsets * (dr / r)[:, None])
    ddepth = shape @ envelope
    return depth * ddepth, dpositions, ddepth, dexponent @ (r0 - r), stiffness * dexponent.sum()


def draw_inputs(draw):
    lattice = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 1], [2, 0, 1]])
    return {
        "positions": 1.3 * lattice + draw.uniform(-0.25, 0.25, (5, 3)),
        "depth": 0.8,
        "stiffness": 1.4,
        "r0": 1.2,
        "cutoff": 2.6,
    }


outputs = ["energy", "dpositions", "ddepth", "dstiffness", "dr0"]
energy = Function(compute_energy, outputs, ["positions", "depth", "stiffness", "r0"])
parts = [
    Part("energy", "Energy", 25, energy, draw_inputs, ["energy"]),
    Part("positions", "Position gradient", 40, energy, draw_inputs, ["dpositions"]),
    Part(
        "parameters",
        "Parameter gradients",
        35,
        energy,
        draw_inputs,
        ["ddepth", "dstiffness", "dr0"],
    ),
]
assignment = Assignment("interatomic_potential", parts)
