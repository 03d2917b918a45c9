import numpy as np


def compute_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def run_pooling_forward(x, Wa, Wb, eps):
    N, L, _ = x.shape
    fa = compute_sigmoid(x @ Wa)
    fb = compute_sigmoid(x @ Wb)
    pooled = np.einsum("nlp,nlq->npq", fa, fb) / L
    root = np.sqrt(pooled + eps)
    flat = root.reshape(N, -1)
    norm = np.sqrt(np.sum(flat**2, axis=1, keepdims=True))
    out = flat / norm
    return out, (x, Wa, Wb, fa, fb, root, norm, out)


def run_pooling_backward(dout, cache):
    x, Wa, Wb, fa, fb, root, norm, out = cache
    N, L, D = x.shape
    dflat = (dout - out * np.sum(dout * out, axis=1, keepdims=True)) / norm
    dpooled = 0.5 * dflat.reshape(root.shape) / root
    dfa = np.einsum("npq,nlq->nlp", dpooled, fb) / L
    dfb = np.einsum("npq,nlp->nlq", dpooled, fa) / L
    dza = dfa * fa * (1 - fa)
    dzb = dfb * fb * (1 - fb)
    dWa = x.reshape(N * L, D).T @ dza.reshape(N * L, -1)
    dWb = x.reshape(N * L, D).T @ dzb.reshape(N * L, -1)
    dx = dza @ Wa.T + dzb @ Wb.T
    return dx, dWa, dWb
