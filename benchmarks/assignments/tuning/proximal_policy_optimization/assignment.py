"""The clipped surrogate objective of PPO for a diagonal Gaussian policy."""

import numpy as np

from grader import Assignment, Function, Part


def compute_policy_loss(W, log_std, states, actions, old_log_prob, advantages, epsilon, beta):
    """Return loss, dW and dlog_std. The policy is Normal(tanh(states @ W), exp(log_std)**2).

    With r = exp(log_prob(actions) - old_log_prob) and A = advantages, the loss is
    -mean(minimum(r * A, clip(r, 1 - epsilon, 1 + epsilon) * A)) - beta * sum(log_std).
    """
    mean = np.tanh(states @ W)
    std = np.exp(log_std)
    z = (actions - mean) / std
    log_prob = -np.sum(z**2 / 2 + log_std + np.log(2 * np.pi) / 2, axis=1)
    ratio = np.exp(log_prob - old_log_prob)
    surrogate = ratio * advantages
    clipped = np.clip(ratio, 1 - epsilon, 1 + epsilon) * advantages
    loss = -np.minimum(surrogate, clipped).mean() - beta * log_std.sum()
    dlog_prob = -surrogate * (surrogate <= clipped) / len(states)
    dmean = dlog_prob[:, None] * z / std
    return loss, states.T @ (dmean * (1 - mean**2)), dlog_prob @ (z**2 - 1) - beta


def draw_inputs(draw):
    W, log_std, states = draw.normal((3, 2)) / 2, draw.uniform(-0.6, 0.3, 2), draw.normal((8, 3))
    noise = draw.normal((8, 2))
    log_prob = -np.sum(noise**2 / 2 + log_std + np.log(2 * np.pi) / 2, axis=1)
    return {
        "W": W,
        "log_std": log_std,
        "states": states,
        "actions": np.tanh(states @ W) + noise * np.exp(log_std),
        "old_log_prob": log_prob + draw.uniform(-0.5, 0.5, 8),
        "advantages": draw.signed(0.3, 2, 8),
        "epsilon": 0.9,
        "beta": 0.05,
    }


def draw_clipped_inputs(draw):
    return draw_inputs(draw) | {"epsilon": 0.2}


loss = Function(compute_policy_loss, ["loss", "dW", "dlog_std"], gradient_of=["W", "log_std"])
parts = [
    Part("loss", "Surrogate loss", 25, loss, draw_inputs, ["loss"]),
    Part("gradient", "Policy gradient", 45, loss, draw_inputs, ["dW", "dlog_std"]),
    Part("clipping", "Clipping", 30, loss, draw_clipped_inputs, builds_on="gradient"),
]
assignment = Assignment("proximal_policy_optimization", parts)
