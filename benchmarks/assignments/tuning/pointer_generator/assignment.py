"""The output layer of a summarizer that generates a token or copies one from the source."""

import numpy as np

from grader import Assignment, Function, Part


def compute_copy_loss(Wv, Wa, u, states, memory, source, targets):
    """Return loss, dWv, dWa and du. states is (T, D), and memory is (S, M).

    For a decoder state s, p_vocab = softmax(s @ Wv), attention = softmax(s @ Wa @ memory.T)
    and gate = sigmoid(s @ u). The probability of token w is
    gate * p_vocab[w] + (1 - gate) * sum(attention[source == w]).
    loss is the mean negative log-probability of targets.
    """
    Z, S = states @ Wv, states @ Wa @ memory.T
    P = np.exp(Z - np.logaddexp.reduce(Z, axis=1, keepdims=True))
    A = np.exp(S - np.logaddexp.reduce(S, axis=1, keepdims=True))
    gate = 1 / (1 + np.exp(-states @ u))
    Y, M = np.eye(Wv.shape[1])[targets], targets[:, None] == source
    generated, copied = np.sum(P * Y, axis=1), np.sum(A * M, axis=1)
    p = gate * generated + (1 - gate) * copied
    dp = -1 / (p * len(p))
    dZ = (dp * gate * generated)[:, None] * (Y - P)
    dS = (dp * (1 - gate))[:, None] * A * (M - copied[:, None])
    du = states.T @ (dp * (generated - copied) * gate * (1 - gate))
    return -np.mean(np.log(p)), states.T @ dZ, states.T @ dS @ memory, du


def draw_inputs(draw):
    shapes = {"Wv": (3, 7), "Wa": (3, 2), "u": 3, "states": (5, 3), "memory": (6, 2)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    targets = draw.generator.permutation(np.append(draw.labels(4, 4), draw.integers(4, 7)))
    return arrays | {"source": draw.labels(4, 6), "targets": targets}


loss = Function(compute_copy_loss, ["loss", "dWv", "dWa", "du"], gradient_of=["Wv", "Wa", "u"])
parts = [
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("generator", "Vocabulary weights", 25, loss, draw_inputs, ["dWv"]),
    Part("pointer", "Attention weights", 30, loss, draw_inputs, ["dWa"]),
    Part("gate", "Gate weights", 20, loss, draw_inputs, ["du"]),
]
assignment = Assignment("pointer_generator", parts)
