import numpy as np


def compute_portfolio_loss(W, b, signals, returns, fee):
    T, asset_count = returns.shape
    scores = np.exp(signals @ W + b)
    weights = scores / scores.sum(axis=1, keepdims=True)
    previous = np.vstack([np.zeros(asset_count), weights[:-1]])
    turnover = weights - previous
    pnl = (weights * returns).sum(axis=1) - fee * (turnover**2).sum(axis=1)
    first_moment = pnl.sum() / T
    second_moment = (pnl**2).sum() / T
    variance = second_moment - first_moment**2
    sharpe = first_moment / np.sqrt(variance)

    d_first = -second_moment / variance**1.5
    d_second = 0.5 * first_moment / variance**1.5
    d_pnl = (d_first + 2 * d_second * pnl) / T
    d_weights = d_pnl[:, None] * (returns - 2 * fee * turnover)
    d_weights[:-1] += 2 * fee * d_pnl[1:, None] * turnover[1:]
    weighted = d_weights * weights
    d_logits = weighted - weights * weighted.sum(axis=1, keepdims=True)
    return -sharpe, signals.T @ d_logits, d_logits.sum(axis=0)
