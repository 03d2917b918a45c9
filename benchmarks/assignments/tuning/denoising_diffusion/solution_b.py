import numpy as np


def compute_loss(W1, E, W2, b2, X, noise, steps, betas):
    dW1, dE, dW2, db2 = (np.zeros_like(p) for p in (W1, E, W2, b2))
    scale = 1 / X.size
    loss = 0.0
    retained = 1.0
    for t, beta in enumerate(betas):
        retained *= 1 - beta
        for i in np.flatnonzero(steps == t):
            noisy = retained**0.5 * X[i] + (1 - retained) ** 0.5 * noise[i]
            pre = noisy.dot(W1) + E[t]
            act = np.tanh(pre)
            grad = act.dot(W2) + b2
            grad -= noise[i]
            loss += scale * grad.dot(grad)
            grad *= 2 * scale
            db2 += grad
            dW2 += np.outer(act, grad)
            grad = W2.dot(grad) / np.cosh(pre) ** 2
            dE[t] += grad
            dW1 += np.outer(noisy, grad)
    return loss, dW1, dE, dW2, db2
