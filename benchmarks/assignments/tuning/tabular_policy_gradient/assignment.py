"""The exact gradient of the discounted return in a small Markov decision process."""

import numpy as np

from grader import Assignment, Function, Part


def compute_expected_return(logits, rewards, transitions, start, gamma):
    """Return J, dlogits and drewards. logits and rewards are (S, A); transitions is (S, A, S).

    The policy is the softmax of each row of logits. J is the expected discounted sum of rewards
    over an infinite horizon, when the first state has the distribution start.
    """
    policy = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
    system = np.eye(len(start)) - gamma * np.einsum("sa,sat->st", policy, transitions)
    V = np.linalg.solve(system, np.sum(policy * rewards, axis=1))
    Q = rewards + gamma * transitions @ V
    occupancy = np.linalg.solve(system.T, start)[:, None] * policy
    return start @ V, occupancy * (Q - V[:, None]), occupancy


def draw_inputs(draw):
    return {
        "logits": draw.normal((4, 3)),
        "rewards": draw.normal((4, 3)),
        "transitions": draw.generator.dirichlet(np.ones(4), (4, 3)),
        "start": draw.generator.dirichlet(np.ones(4)),
        "gamma": 0.8,
    }


objective = Function(compute_expected_return, ["J", "dlogits", "drewards"], ["logits", "rewards"])
parts = [
    Part("evaluation", "Policy evaluation", 35, objective, draw_inputs, ["J"]),
    Part("rewards", "Reward gradient", 25, objective, draw_inputs, ["drewards"]),
    Part("policy", "Policy gradient", 40, objective, draw_inputs, ["dlogits"]),
]
assignment = Assignment("tabular_policy_gradient", parts)
