import numpy as np
from scipy.special import expit


def apply_affine(inputs, weights, bias):
    return np.einsum("ni,io->no", inputs, weights) + bias, (inputs, weights)


def backpropagate_affine(upstream, cache):
    inputs, weights = cache
    dinputs = np.einsum("no,io->ni", upstream, weights)
    dweights = np.einsum("ni,no->io", inputs, upstream)
    return dinputs, dweights, upstream.sum(0)


def run_forward(x, W1, b1, W2, b2):
    cache = {"x": x}
    pooled = x.reshape(*x.shape[:2], -1).mean(-1)
    hidden, cache["fc1"] = apply_affine(pooled, W1, b1)
    cache["active"] = hidden > 0
    hidden *= cache["active"]
    cache["logits"], cache["fc2"] = apply_affine(hidden, W2, b2)
    gates = expit(cache["logits"])
    out = np.zeros_like(x)
    for n, c in np.ndindex(gates.shape):
        out[n, c] = gates[n, c] * x[n, c]
    return out, cache


def run_backward(dout, cache):
    x, logits = cache["x"], cache["logits"]
    dx = np.zeros_like(x)
    grad = np.zeros_like(logits)
    for n in range(x.shape[0]):
        for c in range(x.shape[1]):
            dx[n, c] = expit(logits[n, c]) * dout[n, c]
            grad[n, c] = np.vdot(dout[n, c], x[n, c])
    grad *= expit(logits) * expit(-logits)
    grad, dW2, db2 = backpropagate_affine(grad, cache["fc2"])
    grad[~cache["active"]] = 0
    grad, dW1, db1 = backpropagate_affine(grad, cache["fc1"])
    for n, c in np.ndindex(grad.shape):
        dx[n, c] += grad[n, c] / x[n, c].size
    return dx, dW1, db1, dW2, db2
