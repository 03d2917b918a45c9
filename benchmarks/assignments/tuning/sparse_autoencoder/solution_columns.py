import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def kl(p, q):
    return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))


def autoencoder_cost(W1, b1, W2, b2, X, decay, beta, rho):
    data = X.T
    m = data.shape[1]
    z2 = W1.T.dot(data) + b1[:, None]
    a2 = sigmoid(z2)
    a3 = W2.T.dot(a2) + b2[:, None]
    rho_hat = np.sum(a2, axis=1) / m
    error = a3 - data
    cost = 0.5 * np.sum(error * error) / m
    cost += 0.5 * decay * (np.sum(W1 * W1) + np.sum(W2 * W2))
    cost += beta * np.sum(kl(rho, rho_hat))

    sparsity = -rho / rho_hat + (1 - rho) / (1 - rho_hat)
    delta2 = (W2.dot(error) + beta * sparsity[:, None]) * a2 * (1 - a2)
    W1_grad = data.dot(delta2.T) / m + decay * W1
    W2_grad = a2.dot(error.T) / m + decay * W2
    b1_grad = np.mean(delta2, axis=1)
    b2_grad = np.mean(error, axis=1)
    return cost, W1_grad, b1_grad, W2_grad, b2_grad
