import numpy as np


def project_targets(next_probs, rewards, discounts, atoms):
    backed_up = np.outer(discounts, atoms) + rewards.reshape(-1, 1)
    index = np.clip((backed_up - atoms[0]) / (atoms[1] - atoms[0]), 0, len(atoms) - 1)
    fraction = index - np.floor(index)
    rows = np.arange(len(rewards)).reshape(-1, 1)
    projected = np.zeros(next_probs.shape)
    np.add.at(projected, (rows, np.floor(index).astype(int)), next_probs * (1 - fraction))
    np.add.at(projected, (rows, np.ceil(index).astype(int)), next_probs * fraction)
    return projected


def compute_value_loss(W, b, states, actions, next_probs, rewards, discounts, atoms):
    batch = np.arange(len(actions))
    all_logits = states @ W + b[:, None, :]
    logits = all_logits[actions, batch]
    probs = np.exp(logits - logits.max(axis=1, keepdims=True))
    probs /= probs.sum(axis=1, keepdims=True)
    target = project_targets(next_probs, rewards, discounts, atoms)
    loss = np.mean(-np.sum(target * np.log(probs), axis=1))

    grad_logits = np.zeros_like(all_logits)
    grad_logits[actions, batch] = probs - target
    grad_logits /= len(batch)
    return loss, states.T @ grad_logits, grad_logits.sum(axis=1)
