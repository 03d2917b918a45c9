import numpy as np


def backpropagate_example(W, B, v, x0, sign):
    # Each cross layer is an affine map with the matrix I + x0 w^T.
    matrices = [np.eye(len(x0)) + np.outer(x0, w) for w in W]
    xs = {0: x0}
    for k, M in enumerate(matrices):
        xs[k + 1] = M @ xs[k] + B[k]
    depth = len(matrices)
    margin = sign * (v @ xs[depth])
    d_score = -sign / (1 + np.exp(margin))

    gW, gB = np.zeros(W.shape), np.zeros(B.shape)
    g = d_score * v
    for k in reversed(range(depth)):
        gB[k] = g
        gW[k] = (g @ x0) * xs[k]
        g = matrices[k].T @ g
    return np.log1p(np.exp(-margin)), gW, gB, d_score * xs[depth]


def compute_click_loss(W, B, v, X, clicks):
    results = []
    for x0, clicked in zip(X, clicks, strict=True):
        results.append(backpropagate_example(W, B, v, x0, 1 if clicked else -1))
    return tuple(sum(values) / len(X) for values in zip(*results, strict=True))
