import numpy as np

K = (8 / np.pi) ** 0.5


def evaluate_gelu(z):
    gate = 1 / (1 + np.exp(-K * z * (1 + 0.044715 * z * z)))
    derivative = gate + z * gate * (1 - gate) * K * (1 + 3 * 0.044715 * z * z)
    return z * gate, derivative


def run_forward(x, W, A, B, alpha):
    rank = len(B)
    z = x @ W
    for r in range(rank):
        z += alpha / rank * np.outer(x @ A[:, r], B[r])
    out, derivative = evaluate_gelu(z)
    return out, {"x": x, "W": W, "A": A, "B": B, "scale": alpha / rank, "derivative": derivative}


def run_backward(dout, cache):
    x, A, B = cache["x"], cache["A"], cache["B"]
    grad = dout * cache["derivative"]
    dx = grad @ cache["W"].T
    grad *= cache["scale"]
    dA, dB = np.empty_like(A), np.empty_like(B)
    for r in range(len(B)):
        projected = grad @ B[r]
        dB[r] = (x @ A[:, r]) @ grad
        dA[:, r] = projected @ x
        dx += np.outer(projected, A[:, r])
    return dx, dA, dB
