import numpy as np


def compute_goodness_loss(W, b, positive, negative, threshold):
    x_pos = positive / np.sqrt(np.sum(positive**2, axis=1))[:, None]
    x_neg = negative / np.sqrt(np.sum(negative**2, axis=1))[:, None]
    h_pos = np.maximum(0, x_pos @ W + b)
    h_neg = np.maximum(0, x_neg @ W + b)
    g_pos = np.square(h_pos).sum(axis=1)
    g_neg = np.square(h_neg).sum(axis=1)
    p_pos = 1 / (1 + np.exp(threshold - g_pos))
    p_neg = 1 / (1 + np.exp(threshold - g_neg))
    loss = -np.log(p_pos).mean() + np.log1p(np.exp(g_neg - threshold)).mean()

    dg_pos = (p_pos - 1) / len(positive)
    dg_neg = p_neg / len(negative)
    dh_pos = 2 * dg_pos[:, None] * h_pos
    dh_neg = 2 * dg_neg[:, None] * h_neg
    dW = x_pos.T @ dh_pos + x_neg.T @ dh_neg
    db = dh_pos.sum(axis=0) + dh_neg.sum(axis=0)
    return loss, dW, db
