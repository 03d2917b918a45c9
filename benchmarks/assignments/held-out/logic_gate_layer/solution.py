import numpy as np


def evaluate_operations(a, b):
    both = a * b
    return np.array([both, a + b - both, a + b - 2 * both, 1 - both])


def run_gate_forward(x, logits, left, right):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights = weights / weights.sum(axis=1, keepdims=True)
    out = np.zeros((x.shape[0], len(left)))
    for g in range(len(left)):
        out[:, g] = weights[g] @ evaluate_operations(x[:, left[g]], x[:, right[g]])
    return out, (x, weights, left, right)


def run_gate_backward(dout, cache):
    x, weights, left, right = cache
    dx = np.zeros_like(x)
    dlogits = np.zeros_like(weights)
    for g, w in enumerate(weights):
        a, b = x[:, left[g]], x[:, right[g]]
        dw = evaluate_operations(a, b) @ dout[:, g]
        dlogits[g] = (np.diag(w) - np.outer(w, w)) @ dw
        slope_a = w[0] * b + w[1] * (1 - b) + w[2] * (1 - 2 * b) - w[3] * b
        slope_b = w[0] * a + w[1] * (1 - a) + w[2] * (1 - 2 * a) - w[3] * a
        dx[:, left[g]] += dout[:, g] * slope_a
        dx[:, right[g]] += dout[:, g] * slope_b
    return dx, dlogits
