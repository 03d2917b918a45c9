"""Knowledge distillation into a student network with one tanh hidden layer."""

import numpy as np

from grader import Assignment, Function, Part


def compute_log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def compute_distillation_loss(W1, b1, W2, X, y, teacher_logits, T, alpha):
    """Return loss, dW1, db1 and dW2. y has labels from 0.

    The student's logits are S = tanh(X @ W1 + b1) @ W2. The loss is the mean over examples of
    (1 - alpha) * cross_entropy(softmax(S), y)
    + alpha * T**2 * KL(softmax(teacher_logits / T) || softmax(S / T)).
    """
    H = np.tanh(X @ W1 + b1)
    S = H @ W2
    Y = np.eye(S.shape[1])[y]
    log_p, log_q = compute_log_softmax(S), compute_log_softmax(S / T)
    log_t = compute_log_softmax(teacher_logits / T)
    hard, soft = -np.sum(Y * log_p), np.sum(np.exp(log_t) * (log_t - log_q))
    loss = ((1 - alpha) * hard + alpha * T**2 * soft) / len(X)
    dS = ((1 - alpha) * (np.exp(log_p) - Y) + alpha * T * (np.exp(log_q) - np.exp(log_t))) / len(X)
    dZ = dS @ W2.T * (1 - H**2)
    return loss, X.T @ dZ, dZ.sum(0), H.T @ dS


def draw_inputs(draw):
    shapes = {"W1": (4, 5), "b1": 5, "W2": (5, 3), "X": (7, 4)}
    arrays = {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}
    targets = {"y": draw.labels(3, 7), "teacher_logits": 2 * draw.normal((7, 3))}
    return arrays | targets | {"T": 3.0, "alpha": 0.6}


def draw_hard_label_inputs(draw):
    return draw_inputs(draw) | {"alpha": 0.0}


loss = Function(compute_distillation_loss, ["loss", "dW1", "db1", "dW2"], ["W1", "b1", "W2"])
parts = [
    Part("hard", "Hard labels only", 35, loss, draw_hard_label_inputs),
    Part("loss", "Distillation loss", 25, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 40, loss, draw_inputs, ["dW1", "db1", "dW2"], builds_on="hard"),
]
assignment = Assignment("knowledge_distillation", parts)
