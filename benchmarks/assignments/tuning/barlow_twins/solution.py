import numpy as np


def compute_redundancy_loss(W, b, X1, X2, lambda_):
    views = np.stack([X1, X2])
    emb = np.tanh(views @ W + b)
    sum_sq = np.sum(emb**2, axis=1, keepdims=True)
    inv_norm = sum_sq**-0.5
    za, zb = emb * inv_norm
    corr = za.T @ zb
    on_diag = np.diag(corr)
    off_diag = corr - np.diag(on_diag)
    loss = np.sum((1 - on_diag) ** 2) + lambda_ * np.sum(off_diag**2)

    g_corr = 2 * lambda_ * off_diag - 2 * np.diag(1 - on_diag)
    g_z = np.stack([zb @ g_corr.T, za @ g_corr])
    g_inv_norm = np.sum(g_z * emb, axis=1, keepdims=True)
    g_sum_sq = -0.5 * g_inv_norm * sum_sq**-1.5
    g_emb = g_z * inv_norm + 2 * emb * g_sum_sq
    g_pre = g_emb * (1 - emb**2)
    g_W = np.tensordot(views, g_pre, axes=([0, 1], [0, 1]))
    g_b = g_pre.sum(axis=(0, 1))
    return loss, g_W, g_b
