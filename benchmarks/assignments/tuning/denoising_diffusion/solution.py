import numpy as np


def compute_loss(W1, E, W2, b2, X, noise, steps, betas):
    N, D = X.shape
    alpha_bar = np.cumprod(1.0 - betas)
    one_hot = np.eye(len(betas))[steps]
    signal_scale = np.sqrt(alpha_bar[steps]).reshape(N, 1)
    noise_scale = np.sqrt(1.0 - alpha_bar[steps]).reshape(N, 1)
    x_t = signal_scale * X + noise_scale * noise
    z = x_t @ W1 + one_hot @ E
    h = np.tanh(z)
    eps_hat = h @ W2 + b2
    loss = np.sum((noise - eps_hat) ** 2) / (N * D)

    deps = -2.0 * (noise - eps_hat) / (N * D)
    dW2 = h.T @ deps
    db2 = deps.sum(axis=0)
    dh = deps @ W2.T
    dz = dh * (1 - h * h)
    dW1 = x_t.T @ dz
    dE = one_hot.T @ dz
    return loss, dW1, dE, dW2, db2
