"""The temporal-difference loss of a dueling Q-network with a frozen target network."""

import numpy as np

from grader import Assignment, Function, Part


def compute_td_loss(W, w_value, W_adv, states, actions, rewards, next_q, done, discount):
    """Return loss, dW, dw_value and dW_adv. next_q holds the target network's constant Q-values.

    H = relu(states @ W), V = H @ w_value, A = H @ W_adv and Q = V + A - mean of A over actions.
    The target is rewards + discount * (1 - done) * max of next_q over actions. The loss is the
    mean squared difference between the target and Q at the given actions, which start from 0.
    """
    H = np.maximum(states @ W, 0)
    action_count = W_adv.shape[1]
    selector = np.eye(action_count)[actions] - 1 / action_count
    q = H @ w_value + np.sum(selector * (H @ W_adv), axis=1)
    error = q - rewards - discount * (1 - done) * next_q.max(1)
    dq = 2 * error / len(states)
    dA = dq[:, None] * selector
    dZ = (np.outer(dq, w_value) + dA @ W_adv.T) * (H > 0)
    return np.mean(error**2), states.T @ dZ, H.T @ dq, H.T @ dA


def draw_inputs(draw):
    shapes = {"W": (4, 5), "w_value": 5, "W_adv": (5, 3), "states": (7, 4), "next_q": (7, 3)}
    arrays = {name: draw.normal(shape) * 0.8 for name, shape in shapes.items()}
    return arrays | {
        "actions": draw.labels(3, 7),
        "rewards": draw.uniform(-1, 1, 7),
        "done": draw.labels(2, 7).astype(float),
        "discount": 0.9,
    }


loss = Function(compute_td_loss, ["loss", "dW", "dw_value", "dW_adv"], ["W", "w_value", "W_adv"])
parts = [
    Part("loss", "Temporal-difference loss", 25, loss, draw_inputs, ["loss"]),
    Part("value", "Value stream", 20, loss, draw_inputs, ["dw_value"]),
    Part("advantage", "Advantage stream", 30, loss, draw_inputs, ["dW_adv"]),
    Part("shared", "Shared layer", 25, loss, draw_inputs, ["dW"]),
]
assignment = Assignment("dueling_q_network", parts)
