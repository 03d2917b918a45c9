import numpy as np
from scipy.special import softmax


def evaluate_policy(probs, rewards, transitions, gamma):
    """Solve the Bellman equation over state-action pairs; return Q and the system matrix."""
    pair_count = probs.size
    pair_transitions = (transitions[..., None] * probs).reshape(pair_count, pair_count)
    bellman = np.identity(pair_count) - gamma * pair_transitions
    return np.linalg.solve(bellman, rewards.ravel()).reshape(probs.shape), bellman


def compute_expected_return(logits, rewards, transitions, start, gamma):
    probs = softmax(logits, axis=1)
    q, bellman = evaluate_policy(probs, rewards, transitions, gamma)
    initial = probs * start.reshape(-1, 1)
    rho = np.linalg.solve(bellman.T, initial.ravel()).reshape(probs.shape)
    grad = np.zeros_like(logits)
    for s, a in np.ndindex(probs.shape):
        score = -probs[s]
        score[a] += 1
        grad[s] += rho[s, a] * q[s, a] * score
    return np.sum(initial * q), grad, rho
