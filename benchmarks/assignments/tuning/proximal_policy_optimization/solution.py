import numpy as np


def compute_policy_loss(W, log_std, states, actions, old_log_prob, advantages, epsilon, beta):
    n, action_dim = actions.shape
    mu = np.tanh(states.dot(W))
    var = np.exp(2 * log_std)
    diff = actions - mu
    logp = -0.5 * (diff**2 / var).sum(axis=1) - 0.5 * np.log(2 * np.pi * var).sum()
    r = np.exp(logp - old_log_prob)
    too_high = (r > 1 + epsilon) & (advantages > 0)
    too_low = (r < 1 - epsilon) & (advantages < 0)
    bounded = np.where(too_high, 1 + epsilon, np.where(too_low, 1 - epsilon, r))
    loss = -np.dot(bounded, advantages) / n - beta * np.sum(log_std)

    dr = -advantages / n
    dr[too_high | too_low] = 0
    dlogp = (dr * r).reshape(n, 1)
    dmu = dlogp * diff / var
    dW = states.T.dot(dmu * (1 - mu * mu))
    dlog_std = np.sum(dlogp * (diff**2 / var - 1), axis=0) - beta * np.ones(action_dim)
    return loss, dW, dlog_std
