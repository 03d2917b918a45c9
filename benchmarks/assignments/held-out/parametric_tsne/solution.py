import numpy as np


def compute_squared_distances(Z):
    norms = np.sum(Z * Z, axis=1)
    return norms[:, None] + norms[None, :] - 2 * Z @ Z.T


def compute_tsne_loss(W1, W2, X, P, nu):
    hidden = np.tanh(X @ W1)
    embedding = hidden @ W2
    D = compute_squared_distances(embedding)
    num = np.power(1 + D / nu, -0.5 * (nu + 1))
    np.fill_diagonal(num, 0)
    Q = num / np.sum(num)
    nonzero = P > 0
    kl = np.sum(P[nonzero] * (np.log(P[nonzero]) - np.log(Q[nonzero])))

    dD = 0.5 * (nu + 1) * (P - Q) / (nu + D)
    laplacian = np.diag(dD.sum(axis=1)) - dD
    dembedding = 4 * laplacian @ embedding
    dW2 = hidden.T @ dembedding
    dhidden = dembedding @ W2.T
    dW1 = X.T @ (dhidden * (1 - hidden * hidden))
    return kl, dW1, dW2
