import numpy as np


def backpropagate_normalization(dE, U):
    r = np.sqrt(np.sum(U**2, axis=1, keepdims=True))
    inner = np.sum(U * dE, axis=1, keepdims=True)
    return dE / r - U * inner / r**3


def encode_batch(X, W1, b1, W2):
    H = np.tanh(X @ W1 + b1)
    U = H @ W2
    E = U / np.sqrt(np.sum(U**2, axis=1, keepdims=True))
    return H, U, E


def compute_loss(W1, b1, W2, anchors, positives, negatives, margin):
    m = anchors.shape[0]
    Ha, Ua, Ea = encode_batch(anchors, W1, b1, W2)
    Hp, Up, Ep = encode_batch(positives, W1, b1, W2)
    Hn, Un, En = encode_batch(negatives, W1, b1, W2)

    d_pos = np.sum((Ea - Ep) ** 2, axis=1)
    d_neg = np.sum((Ea - En) ** 2, axis=1)
    z = d_pos - d_neg + margin
    loss = np.sum(np.log(1 + np.exp(z))) / m

    dz = (1 / (1 + np.exp(-z)))[:, np.newaxis] / m
    dEa = dz * (2 * (Ea - Ep) - 2 * (Ea - En))
    dEp = -2 * dz * (Ea - Ep)
    dEn = 2 * dz * (Ea - En)

    dUa = backpropagate_normalization(dEa, Ua)
    dUp = backpropagate_normalization(dEp, Up)
    dUn = backpropagate_normalization(dEn, Un)
    dW2 = Ha.T @ dUa + Hp.T @ dUp + Hn.T @ dUn

    dZa = (dUa @ W2.T) * (1 - Ha**2)
    dZp = (dUp @ W2.T) * (1 - Hp**2)
    dZn = (dUn @ W2.T) * (1 - Hn**2)
    dW1 = anchors.T @ dZa + positives.T @ dZp + negatives.T @ dZn
    db1 = np.sum(dZa + dZp + dZn, axis=0)
    return loss, dW1, db1, dW2
