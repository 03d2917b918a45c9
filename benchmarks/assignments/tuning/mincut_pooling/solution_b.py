import numpy as np


def compute_cut_term(P, A):
    degree = np.sum(A, axis=1)
    within = np.sum(A * P.dot(P.T))
    total = degree.dot(np.sum(P * P, axis=1))
    ratio = within / total
    return -ratio, -2 / total * (A.dot(P) - ratio * degree[:, None] * P)


def compute_orthogonality_term(P):
    overlap = P.T.dot(P)
    size = np.linalg.norm(overlap, "fro")
    root_k = np.sqrt(P.shape[1])
    # Both matrices have unit norm, so their distance is sqrt(2 - 2 * cosine).
    cosine = np.trace(overlap) / (size * root_k)
    distance = np.sqrt(2 - 2 * cosine)
    grad_cosine = 2 * P / (size * root_k) - 2 * cosine * P.dot(overlap) / size**2
    return distance, -grad_cosine / distance


def compute_pooling_loss(W, b, X, A, penalty):
    scores = X.dot(W) + b
    P = np.exp(scores - scores.max(axis=1)[:, None])
    P /= P.sum(axis=1)[:, None]
    cut_loss, cut_grad = compute_cut_term(P, A)
    ortho_loss, ortho_grad = compute_orthogonality_term(P)
    product = P * (cut_grad + penalty * ortho_grad)
    delta = product - P * product.sum(axis=1)[:, None]
    return cut_loss + penalty * ortho_loss, X.T.dot(delta), np.sum(delta, axis=0)
