import numpy as np


def compute_energy(positions, depth, stiffness, r0, cutoff):
    n = positions.shape[0]
    delta = positions[:, None, :] - positions[None, :, :]
    # The identity prevents division by zero on the masked diagonal.
    R = np.sqrt((delta**2).sum(axis=-1)) + np.eye(n)
    neighbors = (cutoff > R) & ~np.eye(n, dtype=bool)
    k = np.pi / (2 * cutoff)
    switch = neighbors * np.cos(k * R) ** 2
    stretch = R - r0
    repulsion = np.exp(-2 * stiffness * stretch)
    attraction = 2 * np.exp(-stiffness * stretch)
    V = depth * (repulsion - attraction)
    energy = 0.5 * (V * switch).sum()

    dV = depth * (attraction - 2 * repulsion) * switch
    dR = stiffness * dV - neighbors * V * k * np.sin(2 * k * R)
    dpositions = np.einsum("ij,ijk->ik", dR / R, delta)
    dstiffness = 0.5 * (dV * stretch).sum()
    dr0 = -0.5 * stiffness * dV.sum()
    return energy, dpositions, energy / depth, dstiffness, dr0
