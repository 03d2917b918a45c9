"""Additive attention of one query over a memory, as an object."""

import numpy as np

rng = np.random.default_rng(19)


class AdditiveAttention:
    def __init__(self, size):
        self.A, self.B = rng.normal(size=(2, size, size))
        self.v = rng.normal(size=size)

    def forward(self, query, memory):
        features = np.tanh(memory @ self.A + query @ self.B)
        energy = np.exp(features @ self.v)
        alpha = energy / np.sum(energy)
        self.saved = query, memory, features, alpha
        return alpha @ memory

    def backward(self, dcontext):
        query, memory, features, alpha = self.saved
        dalpha = memory @ dcontext
        jacobian = np.diag(alpha) - np.outer(alpha, alpha)
        dscore = jacobian @ dalpha
        self.dv = features.T @ dscore
        dfeatures = np.outer(dscore, self.v)
        dsum = (1 - features**2) * dfeatures
        self.dA = memory.T @ dsum
        dprojected = dsum.sum(axis=0)
        self.dB = np.outer(query, dprojected)
        dmemory = np.outer(alpha, dcontext)
        dmemory += dsum @ self.A.T
        return self.B @ dprojected, dmemory


LAYER = AdditiveAttention(3), rng.normal(size=3), rng.normal(size=(5, 3))
