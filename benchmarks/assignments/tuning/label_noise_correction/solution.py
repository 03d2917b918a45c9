import numpy as np


def apply_softmax(scores):
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def backpropagate_softmax(probs, upstream):
    inner = np.einsum("ij,ij->i", probs, upstream)
    return probs * (upstream - inner[:, None])


def compute_noisy_loss(W, S, X, labels, strength):
    m = X.shape[0]
    clean = apply_softmax(X @ W)
    confusion = apply_softmax(S)
    noisy = clean @ confusion
    selected = noisy[range(m), labels]
    loss = -np.log(selected).mean() + strength * confusion.diagonal().sum()

    dnoisy = np.zeros_like(noisy)
    dnoisy[range(m), labels] = -1 / (m * selected)
    dconfusion = clean.T @ dnoisy
    dconfusion[np.diag_indices_from(dconfusion)] += strength
    dW = X.T @ backpropagate_softmax(clean, dnoisy @ confusion.T)
    dS = backpropagate_softmax(confusion, dconfusion)
    return loss, dW, dS
