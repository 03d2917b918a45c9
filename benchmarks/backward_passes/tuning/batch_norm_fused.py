"""Batch normalization as an object, with the simplified formula."""

import numpy as np

rng = np.random.default_rng(4)


class BatchNorm:
    def __init__(self, size):
        self.gamma, self.beta = rng.normal(size=size), rng.normal(size=size)
        self.running_mean = np.zeros(size)

    def forward(self, x):
        self.running_mean = 0.9 * self.running_mean + 0.1 * x.mean(0)
        self.inv_std = 1 / np.sqrt(x.var(0) + 1e-5)
        self.normalized = (x - x.mean(0)) * self.inv_std
        return self.gamma * self.normalized + self.beta

    def backward(self, grad):
        n = len(grad)
        self.grad_gamma = (grad * self.normalized).sum(0)
        self.grad_beta = grad.sum(0)
        scaled = grad * self.gamma
        first = n * scaled
        second = scaled.sum(0)
        third = self.normalized * (scaled * self.normalized).sum(0)
        return self.inv_std / n * (first - second - third)


LAYER = BatchNorm(4), rng.normal(size=(6, 4))
