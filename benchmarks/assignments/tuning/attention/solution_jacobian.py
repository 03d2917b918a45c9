import numpy as np


def softmax_rows(S):
    E = np.exp(S - S.max(axis=1, keepdims=True))
    return E / np.sum(E, axis=1, keepdims=True)


def attention_forward(Q, K, V):
    d = K.shape[1]
    scores = np.dot(Q, K.T) / np.sqrt(d)
    weights = softmax_rows(scores)
    return np.dot(weights, V)


def attention_backward(dout, Q, K, V):
    scale = 1 / np.sqrt(K.shape[1])
    weights = softmax_rows(scale * Q @ K.T)
    dV = weights.T @ dout
    dweights = dout @ V.T
    dscores = np.zeros(weights.shape)
    for row in range(len(Q)):
        p = weights[row]
        jacobian = np.diag(p) - np.outer(p, p)
        dscores[row] = jacobian @ dweights[row]
    dQ = scale * dscores @ K
    dK = scale * dscores.T @ Q
    return dQ, dK, dV
