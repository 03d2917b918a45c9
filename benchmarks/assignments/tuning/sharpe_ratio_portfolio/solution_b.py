import numpy as np
from scipy.special import softmax


def compute_portfolio_loss(W, b, signals, returns, fee):
    periods = len(signals)
    positions = [np.zeros(len(b))]
    R = np.zeros(periods)
    for t in range(periods):
        p = softmax(W.T @ signals[t] + b)
        change = p - positions[-1]
        R[t] = p @ returns[t] - fee * (change @ change)
        positions.append(p)
    volatility = np.std(R)
    ratio = np.mean(R) / volatility
    standardized = (R - np.mean(R)) / volatility
    gR = -(1 - ratio * standardized) / (periods * volatility)

    gW, gb = np.zeros_like(W), np.zeros_like(b)
    carry = np.zeros(len(b))
    for t in reversed(range(periods)):
        p = positions[t + 1]
        cost_gradient = 2 * fee * gR[t] * (p - positions[t])
        gp = gR[t] * returns[t] - cost_gradient + carry
        carry = cost_gradient
        gz = (np.diag(p) - np.outer(p, p)) @ gp
        gW += np.outer(signals[t], gz)
        gb += gz
    return -ratio, gW, gb
