"""Causal attention with several heads and an output projection."""

import numpy as np


def softmax(scores):
    exponentials = np.exp(scores - scores.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


def forward(q, k, v, projection):
    heads, length, width = q.shape
    mask = np.tril(np.ones((length, length), bool))
    weights = softmax(np.where(mask, q @ k.transpose(0, 2, 1) * width**-0.5, -1e9))
    merged = (weights @ v).transpose(1, 0, 2).reshape(length, heads * width)
    return merged @ projection, (q, k, v, weights, merged, projection)


def softmax_backward(dweights, weights):
    product = dweights * weights
    return product - weights * product.sum(-1, keepdims=True)


def backward(dy, cache):
    q, k, v, weights, merged, projection = cache
    heads, length, width = q.shape
    dprojection = merged.T @ dy
    dmerged = dy @ projection.T
    dcontext = dmerged.reshape(length, heads, width).transpose(1, 0, 2)
    dv = weights.transpose(0, 2, 1) @ dcontext
    dweights = dcontext @ v.transpose(0, 2, 1)
    dscores = softmax_backward(dweights, weights) / width**0.5
    dq = dscores @ k
    dk = dscores.transpose(0, 2, 1) @ q
    return dq, dk, dv, dprojection


rng = np.random.default_rng(18)
LAYER = forward, backward, *rng.normal(size=(3, 2, 4, 3)), rng.normal(size=(6, 5))
