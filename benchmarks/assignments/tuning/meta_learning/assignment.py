"""Meta-SGD: backpropagation through one inner gradient step of logistic regression."""

import numpy as np

from grader import Assignment, Function, Part


def compute_meta_loss(w, rates, support_X, support_y, query_X, query_y):
    """Return loss, dw and drates, including second-order terms. Axis 0 of the data is the task.

    L(w, X, y) is the mean binary cross-entropy of sigmoid(X @ w). Each task adapts the weights to
    w - rates * (gradient of L on its support set). The loss is the mean over tasks of L on the
    query set at the adapted weights.
    """
    shots = support_y.shape[1]
    P = 1 / (1 + np.exp(-support_X @ w))
    inner = np.einsum("tn,tnd->td", P - support_y, support_X) / shots
    logits = np.einsum("tnd,td->tn", query_X, w - rates * inner)
    loss = np.mean(np.logaddexp(0, logits) - query_y * logits)
    dlogits = (1 / (1 + np.exp(-logits)) - query_y) / query_y.size
    dadapted = np.einsum("tn,tnd->td", dlogits, query_X)
    dP = np.einsum("tnd,td->tn", support_X, -rates * dadapted) / shots
    dw = dadapted.sum(axis=0) + np.einsum("tn,tnd->d", dP * P * (1 - P), support_X)
    return loss, dw, -np.sum(dadapted * inner, axis=0)


def draw_inputs(draw):
    return {
        "w": draw.normal(3) / 2,
        "rates": draw.uniform(0.3, 1.2, 3),
        "support_X": draw.normal((2, 4, 3)),
        "support_y": draw.labels(2, 8).reshape(2, 4),
        "query_X": draw.normal((2, 5, 3)),
        "query_y": draw.labels(2, 10).reshape(2, 5),
    }


loss = Function(compute_meta_loss, ["loss", "dw", "drates"], gradient_of=["w", "rates"])
parts = [
    Part("loss", "Query loss", 30, loss, draw_inputs, ["loss"]),
    Part("rates", "Learning-rate gradient", 25, loss, draw_inputs, ["drates"]),
    Part("weights", "Initialization gradient", 45, loss, draw_inputs, ["dw"]),
]
assignment = Assignment("meta_learning", parts)
