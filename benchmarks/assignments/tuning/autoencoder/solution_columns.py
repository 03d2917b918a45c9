import numpy as np


def sigmoid(z):
    e = np.exp(z)
    return e / (1 + e)


def kl(p, q):
    first = p * (np.log(p) - np.log(q))
    second = (1 - p) * (np.log(1 - p) - np.log(1 - q))
    return first + second


def autoencoder_loss(W, b, c, X, rho, beta):
    data = X.T
    m = data.shape[1]
    z2 = W.T @ data + b[:, None]
    a2 = sigmoid(z2)
    a3 = W @ a2 + c[:, None]
    rho_hat = np.sum(a2, axis=1) / m
    diff = a3 - data
    fit = np.sum(diff * diff) / (2 * m)
    loss = fit + beta * np.sum(kl(rho, rho_hat))
    push = -rho / rho_hat + (1 - rho) / (1 - rho_hat)
    back = W.T @ diff + beta * push[:, None]
    delta2 = back * a2 * (1 - a2)
    encoder_grad = data @ delta2.T
    decoder_grad = diff @ a2.T
    dW = (encoder_grad + decoder_grad) / m
    db = np.mean(delta2, axis=1)
    dc = np.mean(diff, axis=1)
    return loss, dW, db, dc
