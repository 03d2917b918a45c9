import numpy as np


def sample_action(mean, log_sigma, eps):
    u = mean + eps * np.exp(log_sigma)
    log_prob = -0.5 * eps @ eps - log_sigma.sum() - 0.5 * len(eps) * np.log(2 * np.pi)
    log_prob += 2 * np.log(np.cosh(u)).sum()
    return u, log_prob


def compute_actor_loss(W_mean, W_log_std, states, noise, goals, alpha):
    losses, mean_grads, std_grads = [], [], []
    for s, eps, goal in zip(states, noise, goals, strict=True):
        mean = s @ W_mean
        u, log_prob = sample_action(mean, s @ W_log_std, eps)
        error = np.tanh(u) - goal
        losses.append(alpha * log_prob + error @ error)
        entropy_term = 2 * alpha * np.tanh(u)
        critic_term = 2 * error / np.cosh(u) ** 2
        g = entropy_term + critic_term
        mean_grads.append(np.outer(s, g))
        std_grads.append(np.outer(s, g * (u - mean) - alpha))
    return np.mean(losses), np.mean(mean_grads, axis=0), np.mean(std_grads, axis=0)
