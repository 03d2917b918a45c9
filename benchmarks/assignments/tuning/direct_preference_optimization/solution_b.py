from itertools import pairwise

import numpy as np


def score_sequence(sequence, E, U):
    """Return the log-probability of sequence and its gradients by parameter name."""
    logp = 0.0
    grads = {"E": np.zeros(E.shape), "U": np.zeros(U.shape)}
    for current, following in pairwise(sequence):
        state = np.tanh(E[current])
        scores = U.T @ state
        partition = np.exp(scores).sum()
        logp += scores[following] - np.log(partition)
        direction = -np.exp(scores) / partition
        direction[following] += 1
        grads["U"] += np.outer(state, direction)
        grads["E"][current] += (U @ direction) / np.cosh(E[current]) ** 2
    return logp, grads


def compute_preference_loss(E, U, chosen, rejected, reference_gap, beta):
    n = len(chosen)
    cost = 0.0
    totals = {"E": np.zeros(E.shape), "U": np.zeros(U.shape)}
    for i in range(n):
        logp_w, grads_w = score_sequence(chosen[i], E, U)
        logp_l, grads_l = score_sequence(rejected[i], E, U)
        odds = np.exp(beta * (logp_l - logp_w + reference_gap[i]))
        cost += np.log1p(odds) / n
        coefficient = beta * odds / (1 + odds) / n
        for name in totals:
            totals[name] += coefficient * (grads_l[name] - grads_w[name])
    return cost, totals["E"], totals["U"]
