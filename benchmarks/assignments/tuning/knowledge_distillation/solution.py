import numpy as np


def apply_softmax(scores):
    exps = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exps / exps.sum(axis=1, keepdims=True)


def compute_distillation_loss(W1, b1, W2, X, y, teacher_logits, T, alpha):
    n = len(y)
    hidden = np.tanh(X @ W1 + b1)
    scores = hidden @ W2
    probs = apply_softmax(scores)
    student = apply_softmax(scores / T)
    teacher = apply_softmax(teacher_logits / T)
    ce = -np.log(probs[np.arange(n), y]).mean()
    kl = (teacher * np.log(teacher / student)).sum(axis=1).mean()
    loss = (1 - alpha) * ce + alpha * T * T * kl

    d_ce = probs.copy()
    d_ce[np.arange(n), y] -= 1
    d_kl = (student - teacher) / T
    d_scores = (1 - alpha) * d_ce + alpha * T * T * d_kl
    d_scores /= n
    dW2 = hidden.T @ d_scores
    d_hidden = d_scores @ W2.T
    d_pre = d_hidden * (1 - hidden * hidden)
    dW1 = X.T @ d_pre
    db1 = d_pre.sum(axis=0)
    return loss, dW1, db1, dW2
