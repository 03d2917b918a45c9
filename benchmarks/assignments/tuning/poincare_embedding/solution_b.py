import numpy as np


def compute_distance(p, q):
    x = 1 + 2 * np.dot(p - q, p - q) / (1 - np.dot(p, p)) / (1 - np.dot(q, q))
    return np.log(x + np.sqrt(x * x - 1))


def differentiate_distance(p, q):
    """Return the gradient of compute_distance(p, q) with respect to p."""
    a = 1 - np.dot(p, p)
    b = 1 - np.dot(q, q)
    coefficient = (np.dot(q, q) - 2 * np.dot(p, q) + 1) / a**2
    return 4 / (b * np.sinh(compute_distance(p, q))) * (coefficient * p - q / a)


def compute_hyperbolic_loss(queries, candidates, parents, temperature):
    total = 0.0
    child_grads = np.zeros_like(queries)
    parent_grads = np.zeros_like(candidates)
    for i, child in enumerate(queries):
        energies = np.array([compute_distance(child, node) for node in candidates]) / temperature
        partition = np.sum(np.exp(-energies))
        total += energies[parents[i]] + np.log(partition)
        for j, node in enumerate(candidates):
            weight = -np.exp(-energies[j]) / partition
            if j == parents[i]:
                weight += 1
            child_grads[i] += weight * differentiate_distance(child, node)
            parent_grads[j] += weight * differentiate_distance(node, child)
    divisor = temperature * len(queries)
    return total / len(queries), child_grads / divisor, parent_grads / divisor
