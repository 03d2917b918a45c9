"""Linear regression with a pseudo-Huber loss, on rows that are scaled to unit length."""

import numpy as np

from grader import Assignment, Function, Part


def normalise_rows(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def huber_loss(w, b, X, y, delta, reg):
    rows = normalise_rows(X)
    residual = rows @ w + b - y
    root = np.hypot(1, residual / delta)
    slope = residual / root / len(y)
    return delta**2 * (root - 1).mean() + reg * w @ w, slope @ rows + 2 * reg * w, slope.sum()


def draw_rows(draw):
    return {"X": draw.normal((6, 4))}


def draw_inputs(draw):
    data = {"X": draw.normal((9, 4)), "y": draw.normal(9)}
    return {"w": draw.normal(4), "b": 0.4} | data | {"delta": 0.6, "reg": 0.15}


parts = [
    Part("rows", "Rows", 20, Function(normalise_rows, ["rows"]), draw_rows),
    Part("loss", "Loss", 80, Function(huber_loss, ["loss", "dw", "db"]), draw_inputs),
]
assignment = Assignment("huber-regression", parts)
