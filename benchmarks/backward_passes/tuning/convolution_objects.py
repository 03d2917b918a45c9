"""A one-dimensional convolution by columns and a softplus, as objects in a sequence."""

import numpy as np

rng = np.random.default_rng(9)


class Convolution:
    def __init__(self, filter_count, width):
        self.W = rng.normal(size=(filter_count, width))

    def forward(self, x):
        self.shape, width = x.shape, self.W.shape[1]
        self.indices = np.arange(x.shape[1] - width + 1)[:, None] + np.arange(width)
        self.columns = x[:, self.indices]
        return np.einsum("ntk,fk->ntf", self.columns, self.W).reshape(len(x), -1)

    def backward(self, grad):
        grad = grad.reshape(len(grad), -1, len(self.W))
        self.dW = np.einsum("ntf,ntk->fk", grad, self.columns)
        grad_columns = grad @ self.W
        grad_input = np.zeros(self.shape)
        np.add.at(grad_input, (slice(None), self.indices), grad_columns)
        return grad_input


class Softplus:
    def forward(self, x):
        self.x = x
        return np.log1p(np.exp(x))

    def backward(self, grad):
        slope = 1 / (1 + np.exp(-self.x))
        return grad * slope


class Sequence:
    def __init__(self, *layers):
        self.layers = layers

    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, grad):
        for layer in self.layers[::-1]:
            grad = layer.backward(grad)
        return grad


LAYER = Sequence(Convolution(2, 2), Softplus(), Convolution(2, 3)), rng.normal(size=(2, 4))
