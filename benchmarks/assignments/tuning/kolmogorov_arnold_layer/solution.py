import numpy as np


def apply_kan_layer(x, coefficients, base):
    input_dim, output_dim, term_count = coefficients.shape
    angles = np.arccos(np.tanh(x))[..., None] * np.arange(term_count)
    features = np.cos(angles).reshape(len(x), input_dim * term_count)
    weight = coefficients.transpose(0, 2, 1).reshape(-1, output_dim)
    silu = x / (1 + np.exp(-x))
    y = features.dot(weight) + silu.dot(base)
    return y, (x, angles, features, weight, silu, base)


def backprop_kan_layer(dout, cache):
    x, angles, features, weight, silu, base = cache
    _, input_dim, term_count = angles.shape
    grad_weight = features.T.dot(dout)
    grad_coefficients = grad_weight.reshape(input_dim, term_count, -1).transpose(0, 2, 1)
    grad_base = silu.T.dot(dout)

    grad_angles = -dout.dot(weight.T).reshape(angles.shape) * np.sin(angles)
    grad_theta = grad_angles.dot(np.arange(term_count))
    sigmoid = 1 / (1 + np.exp(-x))
    grad_x = dout.dot(base.T) * (silu + sigmoid * (1 - silu))
    grad_x -= grad_theta / np.cosh(x)
    return grad_x, grad_coefficients, grad_base
