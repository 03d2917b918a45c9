"""The reparameterized actor loss of a tanh-squashed Gaussian policy."""

import numpy as np

from grader import Assignment, Function, Part


def compute_actor_loss(W_mean, W_log_std, states, noise, goals, alpha):
    """Return the loss, dW_mean and dW_log_std.

    u = states @ W_mean + exp(states @ W_log_std) * noise, and the action is a = tanh(u). The
    critic is Q = -sum((a - goals)**2). The loss is the mean over states of alpha * log pi(a) - Q,
    where log pi includes the normal constant and the change of variables.
    """
    log_std = states @ W_log_std
    offset = np.exp(log_std) * noise
    a = np.tanh(states @ W_mean + offset)
    log_pi = -(noise**2 + np.log(2 * np.pi)) / 2 - log_std - np.log(1 - a**2)
    loss = np.sum(alpha * log_pi + (a - goals) ** 2) / len(states)
    du = (2 * alpha * a + 2 * (a - goals) * (1 - a**2)) / len(states)
    return loss, states.T @ du, states.T @ (du * offset - alpha / len(states))


def draw_inputs(draw):
    return {
        "W_mean": draw.normal((4, 2)) * 0.4,
        "W_log_std": draw.normal((4, 2)) * 0.2,
        "states": draw.uniform(-1, 1, (6, 4)),
        "noise": draw.normal((6, 2)),
        "goals": draw.uniform(-0.8, 0.8, (6, 2)),
        "alpha": 0.3,
    }


loss = Function(compute_actor_loss, ["loss", "dW_mean", "dW_log_std"], ["W_mean", "W_log_std"])
parts = [
    Part("loss", "Actor loss", 30, loss, draw_inputs, ["loss"]),
    Part("mean", "Mean gradient", 35, loss, draw_inputs, ["dW_mean"]),
    Part("deviation", "Standard deviation gradient", 35, loss, draw_inputs, ["dW_log_std"]),
]
assignment = Assignment("squashed_gaussian_policy", parts)
