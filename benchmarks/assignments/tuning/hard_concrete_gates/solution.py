import numpy as np

LOW, HIGH = -0.1, 1.1


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def compute_gated_loss(w, log_alpha, X, y, u, temperature, strength):
    logistic_noise = np.log(u) - np.log(1 - u)
    concrete = sigmoid((logistic_noise + log_alpha) / temperature)
    stretched = concrete * (HIGH - LOW) + LOW
    z = np.minimum(1, np.maximum(0, stretched))
    effective_w = z * w
    y_pred = np.sum(effective_w * X, axis=1)
    p_nonzero = sigmoid(log_alpha - temperature * np.log(-LOW / HIGH))
    loss = np.mean((y - y_pred) ** 2) + strength * np.sum(p_nonzero)

    d_effective_w = 2 / len(y) * (y_pred - y)[:, None] * X
    d_w = np.sum(d_effective_w * z, axis=0)
    d_stretched = d_effective_w * w
    d_stretched[(stretched < 0) | (stretched > 1)] = 0
    d_logit = d_stretched * (HIGH - LOW) * concrete * (1 - concrete)
    d_log_alpha = np.sum(d_logit / temperature, axis=0)
    d_log_alpha += strength * p_nonzero * (1 - p_nonzero)
    return loss, d_w, d_log_alpha
