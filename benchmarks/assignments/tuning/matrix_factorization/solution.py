import numpy as np


def compute_cost(P, Q, bu, bi, R, mask, mu, reg):
    baseline = bu.reshape(-1, 1) + bi.reshape(1, -1) + mu
    predictions = np.dot(P, Q.T) + baseline
    residuals = (R - predictions) * mask

    data_cost = 0.5 * np.sum(np.square(residuals))
    factor_penalty = np.sum(P * P) + np.sum(Q * Q)
    bias_penalty = np.dot(bu, bu) + np.dot(bi, bi)
    J = data_cost + 0.5 * reg * (factor_penalty + bias_penalty)

    # The derivative of residuals with respect to predictions is -mask.
    P_grad = reg * P - np.dot(residuals, Q)
    Q_grad = reg * Q - np.dot(residuals.T, P)
    bu_grad = reg * bu - np.sum(residuals, axis=1)
    bi_grad = reg * bi - np.sum(residuals, axis=0)

    return J, P_grad, Q_grad, bu_grad, bi_grad
