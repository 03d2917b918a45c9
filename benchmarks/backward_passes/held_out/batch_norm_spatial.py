"""Batch normalization over the channels of images, with the compact formula."""

import numpy as np

AXES = (0, 2, 3)


def forward(x, weight, bias):
    deviation = x - x.mean(axis=AXES, keepdims=True)
    sigma = np.sqrt((deviation * deviation).mean(axis=AXES, keepdims=True) + 1e-5)
    y = deviation / sigma
    return y * weight.reshape(-1, 1, 1) + bias.reshape(-1, 1, 1), (y, sigma, weight)


def backward(grad_output, cache):
    y, sigma, weight = cache
    grad_bias = grad_output.sum(axis=AXES)
    grad_weight = (grad_output * y).sum(axis=AXES)
    grad_y = grad_output * weight.reshape(-1, 1, 1)
    mean_term = grad_y.mean(axis=AXES, keepdims=True)
    projection = (grad_y * y).mean(axis=AXES, keepdims=True)
    grad_x = (grad_y - mean_term - y * projection) / sigma
    return grad_x, grad_weight, grad_bias


rng = np.random.default_rng(15)
LAYER = forward, backward, *map(rng.standard_normal, [(2, 3, 2, 2), 3, 3])
