"""Maximum-entropy inverse reinforcement learning through soft value iteration."""

import numpy as np

from grader import Assignment, Function, Part


def compute_irl_loss(theta, V0, features, P, states, actions, gamma, step_count):
    """Return loss, dtheta and dV0. features is (S, A, D), and the transition array P is (S, A, S).

    Starting from V = V0, repeat step_count times: Q = features @ theta + gamma * P @ V, and
    V = logsumexp(Q, axis=1). The loss is the mean of V[s] - Q[s, a] after the last iteration, over
    the demonstrated states s and actions a.
    """
    V, policies = V0, []
    for _ in range(step_count):
        Q = features @ theta + gamma * P @ V
        V = np.logaddexp.reduce(Q, axis=1)
        policies.append(np.exp(Q - V[:, None]))
    loss = np.mean(V[states] - Q[states, actions])
    counts = np.zeros_like(Q)
    np.add.at(counts, (states, actions), 1 / len(states))
    dV, direct, dtheta = counts.sum(1), -counts, np.zeros_like(theta)
    for policy in reversed(policies):
        dQ = direct + dV[:, None] * policy
        dtheta += np.einsum("sa,sad->d", dQ, features)
        dV, direct = gamma * np.einsum("sa,sat->t", dQ, P), 0
    return loss, dtheta, dV


def draw_inputs(draw):
    P = draw.uniform(0.1, 1, (4, 2, 4)) ** 4
    arrays = {
        "theta": draw.normal(3) * 0.7,
        "V0": draw.normal(4),
        "features": draw.normal((4, 2, 3)),
    }
    demonstrations = {"states": draw.labels(4, 7), "actions": draw.labels(2, 7)}
    return (
        arrays
        | {"P": P / P.sum(2, keepdims=True)}
        | demonstrations
        | {"gamma": 0.9, "step_count": 3}
    )


loss = Function(compute_irl_loss, ["loss", "dtheta", "dV0"], ["theta", "V0"])
parts = [
    Part("loss", "Soft value iteration", 30, loss, draw_inputs, ["loss"]),
    Part("reward", "Reward gradient", 45, loss, draw_inputs, ["dtheta"]),
    Part("terminal", "Terminal value gradient", 25, loss, draw_inputs, ["dV0"]),
]
assignment = Assignment("inverse_reinforcement_learning", parts)
