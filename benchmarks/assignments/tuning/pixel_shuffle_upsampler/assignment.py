"""Super-resolution with a pointwise convolution, pixel shuffle and a skip connection."""

import numpy as np

from grader import Assignment, Function, Part


def compute_upsampling_loss(W, b, x, target, scale):
    """Return loss, dW, db and dx. x is (height, width, channels), and Z = tanh(x @ W + b).

    The prediction at [i * scale + u, j * scale + v] is Z[i, j, u * scale + v] plus the mean of
    x[i, j]. The loss is the mean of sqrt((prediction - target)**2 + 0.01).
    """
    height, width, channels = x.shape
    Z = np.tanh(x @ W + b)
    blocks = (Z + x.mean(axis=2, keepdims=True)).reshape(height, width, scale, scale)
    error = blocks.transpose(0, 2, 1, 3).reshape(target.shape) - target
    penalty = np.sqrt(error**2 + 0.01)
    derror = error / penalty / error.size
    dZ = derror.reshape(height, scale, width, scale).transpose(0, 2, 1, 3).reshape(Z.shape)
    dA = dZ * (1 - Z**2)
    dx = dA @ W.T + dZ.sum(axis=2, keepdims=True) / channels
    return penalty.mean(), np.einsum("ijc,ijo->co", x, dA), dA.sum(axis=(0, 1)), dx


def draw_inputs(draw):
    shapes = {"W": (5, 4), "b": 4, "x": (2, 3, 5), "target": (4, 6)}
    return {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()} | {"scale": 2}


loss = Function(compute_upsampling_loss, ["loss", "dW", "db", "dx"], gradient_of=["W", "b", "x"])
parts = [
    Part("loss", "Charbonnier loss", 30, loss, draw_inputs, ["loss"]),
    Part("weights", "Weight gradients", 40, loss, draw_inputs, ["dW", "db"]),
    Part("input", "Input gradient", 30, loss, draw_inputs, ["dx"]),
]
assignment = Assignment("pixel_shuffle_upsampler", parts)
