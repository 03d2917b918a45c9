"""A correct solution of `--assignment l-layer`. The grader supplies `dnn_utils`."""

import numpy as np
from dnn_utils import relu, relu_backward, sigmoid, sigmoid_backward


def linear_forward(A, W, b):
    Z = W.dot(A) + b
    return Z, (W, A)


def linear_activation_forward(A_prev, W, b, activation):
    Z, inputs = linear_forward(A_prev, W, b)
    A, sums = relu(Z) if activation == "relu" else sigmoid(Z)
    return A, (inputs, sums)


def L_model_forward(X, parameters):
    L = len(parameters) // 2
    A, caches = X, []
    for k in range(1, L + 1):
        name = "sigmoid" if k == L else "relu"
        A, cache = linear_activation_forward(A, parameters[f"W{k}"], parameters[f"b{k}"], name)
        caches.append(cache)
    return A, caches


def compute_cost(AL, Y):
    return -np.mean(np.log(np.where(Y == 1, AL, 1 - AL)))


def linear_backward(dZ, cache):
    W, A = cache
    dW = dZ.dot(A.T) / dZ.shape[1]
    db = np.mean(dZ, axis=1, keepdims=True)
    return W.T.dot(dZ), dW, db


def linear_activation_backward(dA, cache, activation):
    inputs, sums = cache
    dZ = relu_backward(dA, sums) if activation == "relu" else sigmoid_backward(dA, sums)
    return linear_backward(dZ, inputs)


def L_model_backward(AL, Y, caches):
    L = len(caches)
    grads = {f"dA{L}": (AL - Y) / (AL * (1 - AL))}
    for k in reversed(range(1, L + 1)):
        name = "sigmoid" if k == L else "relu"
        dA, dW, db = linear_activation_backward(grads[f"dA{k}"], caches[k - 1], name)
        grads[f"dA{k - 1}"], grads[f"dW{k}"], grads[f"db{k}"] = dA, dW, db
    return grads
