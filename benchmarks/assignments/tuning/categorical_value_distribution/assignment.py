"""Distributional temporal-difference learning on a fixed support."""

import numpy as np

from grader import Assignment, Function, Part


def project_targets(next_probs, rewards, discounts, atoms):
    """Return the (N, K) target distributions. atoms is increasing and evenly spaced.

    The mass next_probs[n, k] moves to rewards[n] + discounts[n] * atoms[k], clipped to the
    support, and is divided between the two nearest atoms by linear interpolation.
    """
    shifted = np.clip(rewards[:, None] + discounts[:, None] * atoms, atoms[0], atoms[-1])
    shares = np.maximum(1 - np.abs(shifted[:, :, None] - atoms) / (atoms[1] - atoms[0]), 0)
    return np.einsum("nk,nkj->nj", next_probs, shares)


def compute_value_loss(W, b, states, actions, next_probs, rewards, discounts, atoms):
    """Return the mean cross-entropy with the projected targets, dW and db.

    W is (A, D, K). The logits of action a, from 0, are state @ W[a] + b[a].
    """
    targets = project_targets(next_probs, rewards, discounts, atoms)
    Z = np.einsum("nd,ndk->nk", states, W[actions]) + b[actions]
    log_P = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
    dZ = (np.exp(log_P) - targets) / len(Z)
    Y = np.eye(len(W))[actions]
    return -np.sum(targets * log_P) / len(Z), np.einsum("na,nd,nk->adk", Y, states, dZ), Y.T @ dZ


def draw_transitions(draw):
    return {
        "next_probs": draw.generator.dirichlet(np.ones(5), 6),
        "rewards": draw.normal(6),
        "discounts": draw.generator.permutation([0.9] * 5 + [0.0]),
        "atoms": np.linspace(-3, 3, 5),
    }


def draw_inputs(draw):
    return {
        "W": draw.normal((2, 3, 5)) / 2,
        "b": draw.normal((2, 5)) / 2,
        "states": draw.normal((6, 3)),
        "actions": draw.labels(2, 6),
    } | draw_transitions(draw)


projection = Function(project_targets, ["targets"])
loss = Function(compute_value_loss, ["loss", "dW", "db"], ["W", "b"])
parts = [
    Part("projection", "Target projection", 35, projection, draw_transitions),
    Part("loss", "Loss", 25, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 40, loss, draw_inputs, ["dW", "db"]),
]
assignment = Assignment("categorical_value_distribution", parts)
