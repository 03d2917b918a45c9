import numpy as np


def compute_link_loss(E, R, N, triples, labels, gamma):
    entity_grad = np.zeros(E.shape)
    relation_grad = np.zeros(R.shape)
    normal_grad = np.zeros(N.shape)
    total = 0
    count = len(labels)
    for k in range(count):
        h, r, t = triples[k]
        projector = np.identity(E.shape[1]) - np.outer(N[r], N[r])
        head_projected = projector.dot(E[h])
        tail_projected = projector.dot(E[t])
        error = head_projected + R[r] - tail_projected
        odds = np.exp(labels[k] * (error.dot(error) - gamma))
        total += np.log(1 + odds)

        upstream = 2 * labels[k] * odds / (1 + odds) * error
        relation_grad[r] += upstream
        entity_grad[h] += projector.dot(upstream)
        entity_grad[t] -= projector.dot(upstream)
        projector_grad = np.outer(upstream, E[h] - E[t])
        normal_grad[r] -= (projector_grad + projector_grad.T).dot(N[r])
    return total / count, entity_grad / count, relation_grad / count, normal_grad / count
