import numpy as np


def run_stick_forward(x, W, b):
    logits = x @ W + b
    log_take = -np.logaddexp(0, -logits)
    log_keep = -np.logaddexp(0, logits)
    K = len(b)
    precedes = np.triu(np.ones((K, K + 1)), k=1)
    log_probs = log_keep @ precedes
    log_probs[:, :K] += log_take
    probs = np.exp(log_probs)
    return probs, (x, W, log_take, log_keep, precedes, probs)


def run_stick_backward(dprobs, cache):
    x, W, log_take, log_keep, precedes, probs = cache
    grad_log_probs = probs * dprobs
    grad_take = grad_log_probs[:, :-1]
    grad_keep = grad_log_probs @ precedes.T
    grad_logits = grad_take * np.exp(log_keep) - grad_keep * np.exp(log_take)
    grad_x = grad_logits @ W.T
    grad_W = x.T @ grad_logits
    grad_b = grad_logits.sum(axis=0)
    return grad_x, grad_W, grad_b
