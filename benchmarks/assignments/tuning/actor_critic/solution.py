import numpy as np


def compute_loss(W, b, Wp, wv, states, actions, advantages, returns, value_weight, beta):
    T = states.shape[0]
    hidden = np.tanh(states @ W + b)
    logits = hidden @ Wp
    pi = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    pi = pi / np.sum(pi, axis=1, keepdims=True)
    log_pi = np.log(pi)
    values = hidden @ wv

    actor_loss = -np.mean(advantages * log_pi[np.arange(T), actions])
    critic_loss = np.mean((values - returns) ** 2)
    entropy = -np.sum(pi * log_pi) / T
    loss = actor_loss + value_weight * critic_loss - beta * entropy

    dpi = beta * (log_pi + 1) / T
    dpi[np.arange(T), actions] -= advantages / (T * pi[np.arange(T), actions])
    dlogits = pi * (dpi - np.sum(dpi * pi, axis=1, keepdims=True))
    dvalues = value_weight * 2 * (values - returns) / T
    dWp = hidden.T @ dlogits
    dwv = hidden.T @ dvalues
    dhidden = dlogits @ Wp.T + dvalues[:, None] * wv
    dz = dhidden * (1 - hidden**2)
    dW = states.T @ dz
    db = np.sum(dz, axis=0)
    return loss, dW, db, dWp, dwv
