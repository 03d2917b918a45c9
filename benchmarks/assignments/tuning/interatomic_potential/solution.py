import numpy as np


def compute_energy(positions, depth, stiffness, r0, cutoff):
    E = 0.0
    grad = np.zeros_like(positions)
    dD, da, dre = 0.0, 0.0, 0.0
    for i in range(len(positions)):
        for j in range(i):
            rij = positions[j] - positions[i]
            distance = np.sqrt(np.dot(rij, rij))
            if distance >= cutoff:
                continue
            decay = np.exp(stiffness * (r0 - distance))
            morse = depth * ((1 - decay) ** 2 - 1)
            fc = 0.5 * (np.cos(np.pi * distance / cutoff) + 1)
            E += morse * fc

            morse_slope = 2 * depth * stiffness * decay * (1 - decay)
            fc_slope = -0.5 * np.pi / cutoff * np.sin(np.pi * distance / cutoff)
            pair_grad = (morse_slope * fc + morse * fc_slope) * rij / distance
            grad[j] += pair_grad
            grad[i] -= pair_grad
            dD += morse * fc / depth
            da += fc * morse_slope * (distance - r0) / stiffness
            dre -= fc * morse_slope
    return E, grad, dD, da, dre
