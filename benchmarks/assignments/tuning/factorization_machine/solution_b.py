from itertools import combinations

import numpy as np


def predict_score(x, bias, w, V):
    score = bias + np.dot(w, x)
    for i, j in combinations(range(len(x)), 2):
        score += np.dot(V[i], V[j]) * x[i] * x[j]
    return score


def compute_click_loss(bias, w, V, X, clicks, reg):
    grads = {"bias": 0.0, "w": np.zeros(len(w)), "V": 2 * reg * V}
    objective = reg * np.linalg.norm(V) ** 2
    for x, click in zip(X, clicks, strict=True):
        sign = 2 * click - 1
        margin = sign * predict_score(x, bias, w, V)
        objective += np.log1p(np.exp(-margin)) / len(X)
        multiplier = -sign / (1 + np.exp(margin)) / len(X)
        grads["bias"] += multiplier
        grads["w"] += multiplier * x
        for i, j in combinations(range(len(x)), 2):
            grads["V"][i] += multiplier * x[i] * x[j] * V[j]
            grads["V"][j] += multiplier * x[i] * x[j] * V[i]
    return objective, grads["bias"], grads["w"], grads["V"]
