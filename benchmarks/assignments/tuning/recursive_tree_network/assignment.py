"""Backpropagation through structure: sentiment labels on a binary parse tree."""

import numpy as np

from grader import Assignment, Function, Part


def compute_tree_loss(E, W, b, U, words, children, labels):
    """Return the loss, dE, dW, db and dU. All indices start at 0, and words may repeat.

    Node i < len(words) is a leaf with h = E[words[i]]. Node len(words) + k has the two earlier
    nodes children[k] as children, and h = tanh(concatenate(h_left, h_right) @ W + b). The last node
    is the root. The loss is the sum over internal nodes k of the cross-entropy of softmax(h @ U)
    with labels[k].
    """
    leaf_count, width = len(words), E.shape[1]
    H = np.vstack([E[words], np.zeros((len(children), width))])
    for k, pair in enumerate(children):
        H[leaf_count + k] = np.tanh(H[pair].ravel() @ W + b)
    Z = H[leaf_count:] @ U
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    Y = np.eye(U.shape[1])[labels]
    dZ = np.exp(log_P) - Y
    dH = np.vstack([np.zeros((leaf_count, width)), dZ @ U.T])
    dW, db = np.zeros_like(W), np.zeros_like(b)
    for k in reversed(range(len(children))):
        da = dH[leaf_count + k] * (1 - H[leaf_count + k] ** 2)
        dW += np.outer(H[children[k]].ravel(), da)
        db += da
        dH[children[k]] += (W @ da).reshape(2, width)
    dE = np.eye(len(E))[words].T @ dH[:leaf_count]
    return -np.sum(Y * log_P), dE, dW, db, H[leaf_count:].T @ dZ


def draw_inputs(draw):
    roots, children = list(range(6)), []
    while len(roots) > 1:
        index = draw.integers(0, len(roots) - 1)
        children.append(roots[index : index + 2])
        roots[index : index + 2] = [5 + len(children)]
    shapes = {"E": (5, 4), "W": (8, 4), "b": 4, "U": (4, 3)}
    return {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()} | {
        "words": draw.integers(0, 5, 6),
        "children": np.array(children),
        "labels": draw.labels(3, 5),
    }


outputs = ["loss", "dE", "dW", "db", "dU"]
loss = Function(compute_tree_loss, outputs, gradient_of=["E", "W", "b", "U"])
parts = [
    Part("loss", "Tree loss", 25, loss, draw_inputs, ["loss"]),
    Part("classifier", "Classifier gradient", 15, loss, draw_inputs, ["dU"]),
    Part("composition", "Composition gradients", 40, loss, draw_inputs, ["dW", "db"]),
    Part("embedding", "Embedding gradient", 20, loss, draw_inputs, ["dE"]),
]
assignment = Assignment("recursive_tree_network", parts)
