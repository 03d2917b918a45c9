"""Train a long-only portfolio on the Sharpe ratio, net of transaction costs."""

import numpy as np

from grader import Assignment, Function, Part


def compute_portfolio_loss(W, b, signals, returns, fee):
    """Return the negative Sharpe ratio, dW and db. signals is (T, D) and returns is (T, A).

    The holdings are P = softmax(signals @ W + b), and are 0 before the first period. The profit
    of period t is P[t] @ returns[t] - fee * sum((P[t] - P[t - 1])**2). The Sharpe ratio is the
    mean profit divided by its standard deviation, with divisor T.
    """
    Z = signals @ W + b
    P = np.exp(Z - np.logaddexp.reduce(Z, axis=1, keepdims=True))
    trades = np.diff(P, axis=0, prepend=0)
    profit = np.sum(P * returns - fee * trades**2, axis=1)
    mean, std = profit.mean(), profit.std()
    dprofit = (mean * (profit - mean) / std**2 - 1)[:, None] / (len(P) * std)
    dtrades = -2 * fee * trades * dprofit
    dP = dprofit * returns - np.diff(dtrades, axis=0, append=0)
    dZ = P * (dP - np.sum(P * dP, axis=1, keepdims=True))
    return -mean / std, signals.T @ dZ, dZ.sum(0)


def draw_inputs(draw):
    return {
        "W": draw.normal((4, 3)) / 2,
        "b": draw.normal(3) / 2,
        "signals": draw.normal((7, 4)),
        "returns": 0.05 + 0.1 * draw.normal((7, 3)),
        "fee": 0.0,
    }


def draw_fee_inputs(draw):
    return draw_inputs(draw) | {"fee": 0.04}


loss = Function(compute_portfolio_loss, ["loss", "dW", "db"], ["W", "b"])
parts = [
    Part("ratio", "Sharpe ratio", 25, loss, draw_inputs, ["loss"]),
    Part("gradients", "Gradients", 40, loss, draw_inputs, ["dW", "db"]),
    Part("fees", "Transaction costs", 35, loss, draw_fee_inputs, builds_on="gradients"),
]
assignment = Assignment("sharpe_ratio_portfolio", parts)
