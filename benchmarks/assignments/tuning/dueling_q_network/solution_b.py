import numpy as np


def compute_td_loss(W, w_value, W_adv, states, actions, rewards, next_q, done, discount):
    grads = {
        "dW": np.zeros_like(W),
        "dw_value": np.zeros_like(w_value),
        "dW_adv": np.zeros_like(W_adv),
    }
    losses = []
    baseline = W_adv.mean(axis=1)
    for t, s in enumerate(states):
        a = actions[t]
        y = rewards[t]
        if not done[t]:
            y = y + discount * max(next_q[t])

        h = W.T @ s
        h[h < 0] = 0
        # Q(s, a) is linear in h, with these coefficients.
        head = w_value + W_adv[:, a] - baseline
        delta = head @ h - y
        losses.append(delta * delta)

        scale = 2 * delta / len(states)
        grads["dw_value"] += scale * h
        grads["dW_adv"][:, a] += scale * h
        for other in range(W_adv.shape[1]):
            grads["dW_adv"][:, other] -= scale * h / W_adv.shape[1]
        grads["dW"] += scale * np.outer(s, head * (h > 0))
    return np.mean(losses), grads
