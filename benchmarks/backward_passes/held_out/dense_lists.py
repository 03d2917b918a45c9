"""A tanh regression network whose weights and biases are lists."""

import numpy as np

rng = np.random.default_rng(11)
inputs, targets = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))


def compute_loss(parameters):
    weights, biases = parameters
    outputs = [inputs]
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        outputs.append(np.tanh(outputs[-1].dot(weight) + bias))
    prediction = outputs[-1].dot(weights[-1]) + biases[-1]
    loss = np.mean((prediction - targets) ** 2)
    # Backward pass
    delta = 2 * (prediction - targets) / targets.size
    nabla_w, nabla_b = [None] * len(weights), [None] * len(biases)
    for index in range(len(weights) - 1, -1, -1):
        nabla_w[index] = outputs[index].T.dot(delta)
        nabla_b[index] = np.sum(delta, axis=0)
        error = delta.dot(weights[index].T)
        delta = error * (1 - outputs[index] ** 2)
    return loss, (nabla_w, nabla_b)


shapes = [(3, 4), (4, 4), (4, 2)]
parameters = [rng.normal(size=s) for s in shapes], [rng.normal(size=s[1]) for s in shapes]
GRADIENT = compute_loss, True, parameters
