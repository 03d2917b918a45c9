import numpy as np


def compute_cross_entropy(logits, target, temperature):
    """Return the summed cross-entropy and its gradient. Each column of logits is an example."""
    scaled = logits / temperature
    log_norm = np.log(np.exp(scaled).sum(axis=0))
    cost = np.sum(log_norm - (target * scaled).sum(axis=0))
    return cost, (np.exp(scaled - log_norm) - target) / temperature


def compute_distillation_loss(W1, b1, W2, X, y, teacher_logits, T, alpha):
    A0 = X.T
    m = A0.shape[1]
    Z1 = W1.T @ A0 + b1.reshape(-1, 1)
    A1 = np.tanh(Z1)
    Z2 = W2.T @ A1

    one_hot = np.zeros_like(Z2)
    for i, label in enumerate(y):
        one_hot[label, i] = 1
    soft_targets = np.exp(teacher_logits.T / T)
    soft_targets /= soft_targets.sum(axis=0)
    entropy = -np.sum(soft_targets * np.log(soft_targets))

    cost_hard, grad_hard = compute_cross_entropy(Z2, one_hot, 1)
    cost_soft, grad_soft = compute_cross_entropy(Z2, soft_targets, T)
    w_hard = (1 - alpha) / m
    w_soft = alpha * T**2 / m
    J = w_hard * cost_hard + w_soft * (cost_soft - entropy)
    dZ2 = w_hard * grad_hard + w_soft * grad_soft
    dZ1 = (W2 @ dZ2) / np.cosh(Z1) ** 2
    return J, A0 @ dZ1.T, dZ1.sum(axis=1), A1 @ dZ2.T
