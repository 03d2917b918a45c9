"""A one-hop end-to-end memory network for question answering."""

import numpy as np

from grader import Assignment, Function, Part


def compute_loss(A, B, C, W, stories, questions, y):
    """Return the mean softmax cross-entropy, dA, dB, dC and dW. Labels in y start at 0.

    stories is (N, S, V) and questions is (N, V). For each example, u = question @ B,
    p = softmax((story @ A) @ u), and the logits are (u + p @ (story @ C)) @ W.
    """
    M, values, u = stories @ A, stories @ C, questions @ B
    scores = np.einsum("nsd,nd->ns", M, u)
    p = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    h = u + np.einsum("ns,nsd->nd", p, values)
    Z = h @ W
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    Y = np.eye(W.shape[1])[y]
    loss = -np.sum(Y * log_P) / len(y)
    dZ = (np.exp(log_P) - Y) / len(y)
    dh = dZ @ W.T
    dp = np.einsum("nsd,nd->ns", values, dh)
    ds = p * (dp - np.sum(p * dp, axis=1, keepdims=True))
    du = dh + np.einsum("ns,nsd->nd", ds, M)
    dA = np.einsum("nsv,ns,nd->vd", stories, ds, u)
    dC = np.einsum("nsv,ns,nd->vd", stories, p, dh)
    return loss, dA, questions.T @ du, dC, h.T @ dZ


def draw_inputs(draw):
    shapes = {"A": (7, 4), "B": (7, 4), "C": (7, 4), "W": (4, 3)}
    arrays = {name: draw.normal(shape) * 0.6 for name, shape in shapes.items()}
    return arrays | {
        "stories": draw.uniform(0, 1, (6, 5, 7)),
        "questions": draw.uniform(0, 1, (6, 7)),
        "y": draw.labels(3, 6),
    }


outputs = ["loss", "dA", "dB", "dC", "dW"]
loss = Function(compute_loss, outputs=outputs, gradient_of=["A", "B", "C", "W"])
parts = [
    Part("loss", "Loss", 28, loss, draw_inputs, ["loss"]),
    Part("output", "Gradients: output", 36, loss, draw_inputs, ["dW", "dC"]),
    Part("addressing", "Gradients: addressing", 36, loss, draw_inputs, ["dA", "dB"]),
]
assignment = Assignment("memory_network", parts)
