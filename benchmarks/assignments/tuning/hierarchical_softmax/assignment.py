"""A hierarchical softmax output layer over a complete binary tree."""

import numpy as np

from grader import Assignment, Function, Part


def compute_path_loss(H, nodes, offsets, words):
    """Return loss, dH, dnodes and doffsets. loss is the mean of -log p(words[i] | H[i]).

    Internal node k has the children 2 * k + 1 (left) and 2 * k + 2 (right), and word w is
    node len(nodes) + w. The left branch has probability sigmoid(nodes[k] @ h + offsets[k]).
    The probability of a word is the product over its path from node 0. Path lengths vary.
    """
    signs = np.zeros((len(H), len(nodes)))
    for i, word in enumerate(words):
        k = len(nodes) + word
        while k:
            signs[i, (k - 1) // 2] = 1 if k % 2 else -1
            k = (k - 1) // 2
    Z = signs * (H @ nodes.T + offsets)
    loss = np.sum(np.abs(signs) * np.logaddexp(0, -Z)) / len(H)
    dS = -signs / (1 + np.exp(Z)) / len(H)
    return loss, dS @ nodes, dS.T @ H, dS.sum(axis=0)


def draw_inputs(draw):
    shapes = {"H": (7, 3), "nodes": (5, 3), "offsets": 5}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {"words": draw.labels(6, 7)}


outputs = ["loss", "dH", "dnodes", "doffsets"]
loss = Function(compute_path_loss, outputs, gradient_of=["H", "nodes", "offsets"])
parts = [
    Part("loss", "Path loss", 40, loss, draw_inputs, ["loss"]),
    Part("tree", "Node parameters", 35, loss, draw_inputs, ["dnodes", "doffsets"]),
    Part("context", "Context vectors", 25, loss, draw_inputs, ["dH"]),
]
assignment = Assignment("hierarchical_softmax", parts)
