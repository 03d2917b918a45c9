"""Scaled dot-product attention with one head."""

import numpy as np

from grader import Assignment, Function, Part


def compute_weights(Q, K):
    exponentials = np.exp(Q @ K.T / np.sqrt(Q.shape[1]))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def attention_forward(Q, K, V):
    return compute_weights(Q, K) @ V


def attention_backward(dout, Q, K, V):
    P = compute_weights(Q, K)
    dP = dout @ V.T
    dS = P * (dP - (P * dP).sum(axis=1, keepdims=True)) / np.sqrt(Q.shape[1])
    return dS @ K, dS.T @ Q, P.T @ dout


def draw_forward(draw):
    return {"Q": draw.normal((6, 3)), "K": draw.normal((5, 3)), "V": draw.normal((5, 4))}


def draw_backward(draw):
    return {"dout": draw.normal((6, 4)), **draw_forward(draw)}


backward = Function(attention_backward, ["dQ", "dK", "dV"])
parts = [
    Part("forward", "Forward", 40, Function(attention_forward, ["out"]), draw_forward),
    Part("backward", "Backward", 60, backward, draw_backward),
]
assignment = Assignment("attention", parts)
