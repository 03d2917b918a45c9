import numpy as np


def compute_actor_loss(W_mean, W_log_std, states, noise, goals, alpha):
    batch_size = states.shape[0]
    mu = states @ W_mean
    std = np.exp(states @ W_log_std)
    pre_tanh = mu + std * noise
    action = np.tanh(pre_tanh)
    gaussian_logp = -0.5 * ((pre_tanh - mu) / std) ** 2 - np.log(std * np.sqrt(2 * np.pi))
    correction = 2 * (np.log(2) - pre_tanh - np.logaddexp(0, -2 * pre_tanh))
    logp = gaussian_logp.sum(axis=1) - correction.sum(axis=1)
    q = -np.square(action - goals).sum(axis=1)
    loss = (alpha * logp - q).mean()

    grad_action = 2 * (action - goals) + alpha * 2 * action / (1 - action**2)
    grad_pre_tanh = grad_action * (1 - action**2)
    grad_std = grad_pre_tanh * noise - alpha / std
    grad_W_mean = states.T @ grad_pre_tanh / batch_size
    grad_W_log_std = states.T @ (grad_std * std) / batch_size
    return loss, grad_W_mean, grad_W_log_std
