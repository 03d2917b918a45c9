from itertools import combinations

import numpy as np


class Scorer:
    def __init__(self, W1, b1, w2):
        self.W1, self.b1, self.w2 = W1, b1, w2
        self.dW1 = np.zeros_like(W1)
        self.db1 = np.zeros_like(b1)
        self.dw2 = np.zeros_like(w2)

    def score_document(self, x):
        h = 1 / (1 + np.exp(-x @ self.W1 - self.b1))
        return h @ self.w2, h

    def accumulate_gradients(self, x, h, upstream):
        self.dw2 += upstream * h
        delta = upstream * self.w2 * (h - h * h)
        self.db1 += delta
        self.dW1 += np.outer(x, delta)


def compute_ranking_loss(W1, b1, w2, X, relevance, sigma):
    model = Scorer(W1, b1, w2)
    total, pair_count = 0.0, 0
    for i, j in combinations(range(len(X)), 2):
        if relevance[i] == relevance[j]:
            continue
        sign = 1 if relevance[i] > relevance[j] else -1
        s_i, h_i = model.score_document(X[i])
        s_j, h_j = model.score_document(X[j])
        odds = np.exp(sigma * sign * (s_j - s_i))
        total += np.log(1 + odds)
        slope = sigma * sign * odds / (1 + odds)
        model.accumulate_gradients(X[i], h_i, -slope)
        model.accumulate_gradients(X[j], h_j, slope)
        pair_count += 1
    scale = 1 / pair_count
    return total * scale, model.dW1 * scale, model.db1 * scale, model.dw2 * scale
