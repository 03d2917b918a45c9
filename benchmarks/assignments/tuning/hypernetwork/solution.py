import numpy as np


def compute_hypernetwork_loss(E, G, c, X, tasks, Y):
    N, D = X.shape
    K = Y.shape[1]
    codes = np.tanh(E)
    table = codes @ G + c
    selector = np.eye(len(E))[tasks]
    per_example = (selector @ table).reshape(N, D, K)
    Y_hat = np.sum(X[:, :, None] * per_example, axis=1)
    loss = 0.5 * np.sum((Y_hat - Y) ** 2) / N

    dY_hat = (Y_hat - Y) / N
    dper_example = np.repeat(X, K, axis=1) * np.tile(dY_hat, (1, D))
    dtable = selector.T @ dper_example
    dG = codes.T @ dtable
    dc = np.sum(dtable, axis=0)
    dcodes = dtable @ G.T
    dE = dcodes * (1 - codes**2)
    return loss, dE, dG, dc
