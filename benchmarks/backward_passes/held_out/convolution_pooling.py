"""A convolution by kernel offsets, followed by average pooling, as an object."""

import numpy as np

rng = np.random.default_rng(13)


class ConvolutionWithPooling:
    def __init__(self):
        self.params = {"kernel": rng.normal(size=(2, 2, 3, 3)), "bias": rng.normal(size=3)}
        self.grads = {}

    def forward(self, x):
        self.input = x
        size = x.shape[1] - 1
        total = self.params["bias"]
        for u in range(2):
            for v in range(2):
                total = total + x[:, u : u + size, v : v + size] @ self.params["kernel"][u, v]
        self.output = np.tanh(total)
        return self.output.reshape(len(x), size // 2, 2, size // 2, 2, -1).mean(axis=(2, 4))

    def backward(self, d_pooled):
        kernel = self.params["kernel"]
        d_output = d_pooled.repeat(2, axis=1).repeat(2, axis=2) / 4
        d_total = d_output * (1 - np.square(self.output))
        size = d_total.shape[1]
        d_kernel = np.zeros_like(kernel)
        d_input = np.zeros_like(self.input)
        for u in range(2):
            for v in range(2):
                shifted = self.input[:, u : u + size, v : v + size]
                d_kernel[u, v] = np.tensordot(shifted, d_total, axes=([0, 1, 2], [0, 1, 2]))
                d_input[:, u : u + size, v : v + size] += d_total @ kernel[u, v].T
        self.grads["kernel"] = d_kernel
        self.grads["bias"] = d_total.sum(axis=(0, 1, 2))
        return d_input


LAYER = ConvolutionWithPooling(), rng.normal(size=(2, 5, 5, 3))
