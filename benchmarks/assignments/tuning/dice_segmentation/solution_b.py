import numpy as np


def apply_softmax(columns):
    shifted = np.exp(columns - columns.max(axis=0))
    return shifted / shifted.sum(axis=0)


def score_overlap(p, g, smooth):
    overlap = 2 * p.dot(g) + smooth
    size = p.dot(p) + g.sum() + smooth
    return overlap / size, (2 * g * size - 2 * p * overlap) / size**2


def compute_dice_loss(W, b, features, masks, smooth):
    scores = []
    weight_grad = np.zeros_like(W)
    bias_grad = np.zeros_like(b)
    for image, mask in zip(features, masks, strict=True):
        X = image.reshape(mask.size, -1).T
        A = apply_softmax(W.T.dot(X) + b[:, np.newaxis])
        dA = np.empty_like(A)
        for c in range(len(b)):
            score, dA[c] = score_overlap(A[c], (mask.ravel() == c).astype(float), smooth)
            scores.append(score)
        for k in range(mask.size):
            jacobian = np.diag(A[:, k]) - np.outer(A[:, k], A[:, k])
            delta = jacobian.dot(dA[:, k])
            weight_grad -= np.outer(X[:, k], delta)
            bias_grad -= delta
    return 1 - sum(scores) / len(scores), weight_grad / len(scores), bias_grad / len(scores)
