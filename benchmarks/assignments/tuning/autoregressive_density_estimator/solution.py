import numpy as np


def apply_sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def compute_nade_loss(W, c, V, b, X):
    n, dim = X.shape
    mask = np.tril(np.ones((dim, dim)), k=-1)
    masked_inputs = X[:, None, :] * mask
    hidden = apply_sigmoid(masked_inputs @ W + c)
    probs = apply_sigmoid(np.einsum("nij,ij->ni", hidden, V) + b)
    nll = -np.log(np.where(X == 1, probs, 1 - probs)).sum(axis=1)

    error = probs - X
    grad_b = error.mean(axis=0)
    grad_V = (error[..., None] * hidden).mean(axis=0)
    grad_hidden = error[..., None] * V[None]
    grad_pre = (grad_hidden * hidden * (1 - hidden)).reshape(n * dim, -1)
    grad_W = masked_inputs.reshape(n * dim, dim).T @ grad_pre / n
    grad_c = grad_pre.sum(axis=0) / n
    return nll.mean(), grad_W, grad_c, grad_V, grad_b
