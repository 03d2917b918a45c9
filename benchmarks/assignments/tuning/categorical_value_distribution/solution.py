import numpy as np


def project_targets(next_probs, rewards, discounts, atoms):
    v_min, v_max = atoms[0], atoms[-1]
    delta_z = (v_max - v_min) / (len(atoms) - 1)
    m = np.zeros_like(next_probs)
    for i in range(len(rewards)):
        for j, z in enumerate(atoms):
            tz = min(max(rewards[i] + discounts[i] * z, v_min), v_max)
            position = (tz - v_min) / delta_z
            lower = min(int(position), len(atoms) - 2)
            m[i, lower] += next_probs[i, j] * (lower + 1 - position)
            m[i, lower + 1] += next_probs[i, j] * (position - lower)
    return m


def compute_value_loss(W, b, states, actions, next_probs, rewards, discounts, atoms):
    m = project_targets(next_probs, rewards, discounts, atoms)
    n = len(states)
    loss = 0.0
    dW, db = np.zeros_like(W), np.zeros_like(b)
    for i, a in enumerate(actions):
        scores = np.exp(states[i] @ W[a] + b[a])
        p = scores / scores.sum()
        loss -= m[i] @ np.log(p) / n
        dW[a] += np.outer(states[i], p - m[i]) / n
        db[a] += (p - m[i]) / n
    return loss, dW, db
