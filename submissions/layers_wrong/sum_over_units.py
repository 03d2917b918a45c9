"""The linear step of `--assignment l-layer`. db is averaged over units, not over examples."""

import numpy as np


def linear_forward(A, W, b):
    Z = W.dot(A) + b
    return Z, (W, A)


def linear_backward(dZ, cache):
    W, A = cache
    dW = dZ.dot(A.T) / dZ.shape[1]
    db = np.mean(dZ, axis=0, keepdims=True)
    return W.T.dot(dZ), dW, db
