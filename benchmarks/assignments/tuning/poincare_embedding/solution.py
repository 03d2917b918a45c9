import numpy as np


def compute_hyperbolic_loss(queries, candidates, parents, temperature):
    n = len(parents)
    q_sq = (queries * queries).sum(axis=1, keepdims=True)
    c_sq = (candidates * candidates).sum(axis=1, keepdims=True)
    euclidean = q_sq + c_sq.T - 2 * queries @ candidates.T
    conformal = 1 / ((1 - q_sq) * (1 - c_sq.T))
    ratio = euclidean * conformal
    dist = np.arccosh(1 + 2 * ratio)
    kernel = np.exp(-dist / temperature)
    probs = kernel / kernel.sum(axis=1, keepdims=True)
    loss = -np.mean(np.log(probs[np.arange(n), parents]))

    d_logits = probs / n
    d_logits[np.arange(n), parents] -= 1 / n
    d_ratio = -2 * d_logits / (temperature * np.sinh(dist))
    d_euclidean = d_ratio * conformal
    d_q_sq = (d_euclidean + d_ratio * ratio / (1 - q_sq)).sum(axis=1)
    d_c_sq = (d_euclidean + d_ratio * ratio / (1 - c_sq.T)).sum(axis=0)
    d_queries = 2 * d_q_sq[:, None] * queries - 2 * d_euclidean @ candidates
    d_candidates = 2 * d_c_sq[:, None] * candidates - 2 * d_euclidean.T @ queries
    return loss, d_queries, d_candidates
