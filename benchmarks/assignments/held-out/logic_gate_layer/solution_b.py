import numpy as np
from scipy.special import softmax

# Each row holds one operation's coefficients of 1, a + b and a * b.
TABLE = np.array([[0, 0, 1], [0, 1, -1], [0, 1, -2], [1, 0, -1]])


def run_gate_forward(x, logits, left, right):
    probs = softmax(logits, axis=1)
    c0, c1, c2 = (probs @ TABLE).T
    u, v = x[:, left], x[:, right]
    y = c0 + c1 * (u + v) + c2 * u * v
    return y, (x.shape, left, right, probs, c1, c2, u, v)


def run_gate_backward(dout, cache):
    shape, left, right, probs, c1, c2, u, v = cache
    dc0 = dout.sum(axis=0)
    dc1 = (dout * (u + v)).sum(axis=0)
    dc2 = (dout * u * v).sum(axis=0)
    dprobs = np.column_stack([dc0, dc1, dc2]) @ TABLE.T
    dlogits = probs * dprobs - probs * (probs * dprobs).sum(axis=1, keepdims=True)
    dx = np.zeros(shape)
    np.add.at(dx, (slice(None), left), dout * (c1 + c2 * v))
    np.add.at(dx, (slice(None), right), dout * (c1 + c2 * u))
    return dx, dlogits
