import numpy as np


def compute_softmax(a):
    e = np.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def compute_loss(W, b, Wp, Wm, Ws, X, y):
    N = X.shape[0]
    t = y.reshape(N, 1)
    z = np.tanh(np.dot(X, W) + b)
    pi = compute_softmax(np.dot(z, Wp))
    mu = np.dot(z, Wm)
    sigma = np.exp(np.dot(z, Ws))

    phi = np.exp(-((t - mu) ** 2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
    likelihood = np.sum(pi * phi, axis=1, keepdims=True)
    loss = -np.sum(np.log(likelihood)) / N

    gamma = pi * phi / likelihood
    delta_pi = pi - gamma
    delta_mu = gamma * (mu - t) / sigma**2
    delta_sigma = gamma * (1 - (t - mu) ** 2 / sigma**2)
    dWp = np.dot(z.T, delta_pi) / N
    dWm = np.dot(z.T, delta_mu) / N
    dWs = np.dot(z.T, delta_sigma) / N

    dz = np.dot(delta_pi, Wp.T) + np.dot(delta_mu, Wm.T) + np.dot(delta_sigma, Ws.T)
    delta_hidden = dz * (1 - z**2)
    dW = np.dot(X.T, delta_hidden) / N
    db = np.mean(delta_hidden, axis=0)
    return loss, dW, db, dWp, dWm, dWs
