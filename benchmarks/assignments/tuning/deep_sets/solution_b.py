import numpy as np


def apply_elu(z):
    out = z.copy()
    out[z < 0] = np.exp(z[z < 0]) - 1
    return out


def compute_set_loss(W1, b1, W2, points, sizes, targets):
    k = len(b1)
    W_mean, W_max = W2[:k], W2[k:]
    grad = {"W1": np.zeros_like(W1), "b1": np.zeros(k), "W2": np.zeros_like(W2)}
    squared_error = 0
    for i, size in enumerate(sizes):
        members = points[i][:size]
        codes = apply_elu(members @ W1 + b1)
        e = codes.mean(axis=0) @ W_mean + codes.max(axis=0) @ W_max - targets[i]
        squared_error += e @ e
        grad["W2"][:k] += np.outer(codes.mean(axis=0), e)
        grad["W2"][k:] += np.outer(codes.max(axis=0), e)
        for unit in range(k):
            signal = np.full(size, W_mean[unit] @ e / size)
            signal[codes[:, unit].argmax()] += W_max[unit] @ e
            signal *= np.minimum(codes[:, unit] + 1, 1)
            grad["W1"][:, unit] += signal @ members
            grad["b1"][unit] += signal.sum()
    for name in grad:
        grad[name] /= len(sizes)
    return squared_error / 2 / len(sizes), grad["W1"], grad["b1"], grad["W2"]
