import numpy as np


def compute_generator_loss(G1, c1, G2, c2, D1, e1, d2, Z, slope):
    m = Z.shape[0]
    z1 = Z @ G1 + c1
    a1 = np.maximum(0, z1)
    z2 = a1 @ G2 + c2
    fake = np.tanh(z2)
    z3 = fake @ D1 + e1
    a3 = np.where(z3 > 0, z3, slope * z3)
    z4 = a3 @ d2
    prob = 1 / (1 + np.exp(-z4))
    loss = -np.sum(np.log(prob)) / m

    dz4 = prob - 1
    da3 = dz4[:, None] * d2[None, :]
    dz3 = np.where(z3 > 0, da3, slope * da3)
    dfake = dz3 @ D1.T
    dz2 = dfake * (1 - fake**2)
    dG2 = a1.T @ dz2 / m
    dc2 = np.mean(dz2, axis=0)
    dz1 = dz2 @ G2.T
    dz1[z1 <= 0] = 0
    dG1 = Z.T @ dz1 / m
    dc1 = np.mean(dz1, axis=0)
    return loss, dG1, dc1, dG2, dc2
