import numpy as np


def compute_density(action, center, sigma):
    return np.prod(
        np.exp(-((action - center) ** 2) / (2 * sigma**2)) / (sigma * np.sqrt(2 * np.pi))
    )


def compute_policy_loss(W, log_std, states, actions, old_log_prob, advantages, epsilon, beta):
    sigma = np.exp(log_std)
    objective = 0.0
    ascent_W = np.zeros(W.shape)
    ascent_sigma = np.zeros(len(sigma))
    steps = len(states)
    for t in range(steps):
        center = np.tanh(W.T @ states[t])
        weight = compute_density(actions[t], center, sigma) / np.exp(old_log_prob[t])
        gain = weight * advantages[t]
        limit = advantages[t] + epsilon * abs(advantages[t])
        if gain > limit:
            objective += limit
            continue
        objective += gain
        offset = actions[t] - center
        ascent_W += gain * np.outer(states[t], offset / sigma**2 * (1 - center**2))
        ascent_sigma += gain * (offset**2 / sigma**3 - 1 / sigma)
    entropy = sum(log_std)
    return (
        -objective / steps - beta * entropy,
        -ascent_W / steps,
        -ascent_sigma * sigma / steps - beta,
    )
