import math

import numpy as np


def find_path(leaf):
    if leaf == 0:
        return []
    parent, branch = divmod(leaf - 1, 2)
    return [*find_path(parent), (parent, 1 - branch)]


def compute_path_loss(H, nodes, offsets, words):
    m = len(words)
    nll = 0.0
    context_grads = []
    vector_grads = np.zeros_like(nodes)
    bias_grads = np.zeros_like(offsets)
    for h, word in zip(H, words, strict=True):
        probability = 1.0
        accumulated = np.zeros_like(h)
        for index, is_left in find_path(int(word) + len(nodes)):
            f = 1 / (1 + math.exp(-np.dot(nodes[index], h) - offsets[index]))
            probability *= f if is_left else 1 - f
            g = (f - is_left) / m
            accumulated += g * nodes[index]
            vector_grads[index] += g * h
            bias_grads[index] += g
        nll -= math.log(probability)
        context_grads.append(accumulated)
    return nll / m, np.array(context_grads), vector_grads, bias_grads
