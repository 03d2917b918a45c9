import numpy as np


def apply_activation(z, kind, slope):
    if kind == "tanh":
        return np.tanh(z), 1 / np.cosh(z) ** 2
    derivative = np.ones_like(z)
    derivative[z < 0] = slope if kind == "leaky" else 0.0
    return z * derivative, derivative


def compute_generator_loss(G1, c1, G2, c2, D1, e1, d2, Z, slope):
    layers = [(G1, c1, "relu"), (G2, c2, "tanh"), (D1, e1, "leaky")]
    # Activations have one column per example.
    a = Z.T
    stack = []
    for weights, bias, kind in layers:
        previous = a
        a, derivative = apply_activation(weights.T.dot(a) + bias.reshape(-1, 1), kind, slope)
        stack.append((previous, derivative))
    odds = np.exp(-d2.dot(a))
    loss = np.log1p(odds).mean()

    grad = np.outer(d2, -odds / (1 + odds))
    grad /= odds.size
    gradients = []
    for index in range(len(layers) - 1, -1, -1):
        previous, derivative = stack.pop()
        grad *= derivative
        if index < 2:
            gradients = [previous.dot(grad.T), grad.sum(axis=1), *gradients]
        grad = layers[index][0].dot(grad)
    return (loss, *gradients)
