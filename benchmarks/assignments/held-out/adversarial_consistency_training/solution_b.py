from scipy.special import logsumexp, softmax


def compute_robust_loss(W, b, delta, X, y, beta):
    m = len(y)
    logits = X @ W + b
    shift = delta @ W
    P = softmax(logits, axis=1)
    Q = softmax(logits + shift, axis=1)
    expected_shift = (P * shift).sum(axis=1)
    log_partition = logsumexp(logits, axis=1)
    divergence = logsumexp(logits + shift, axis=1) - log_partition - expected_shift
    cross_entropy = log_partition - logits[range(m), y]
    cost = (cross_entropy + beta * divergence).mean()

    grad_shift = beta * (Q - P)
    grad_logits = P + grad_shift - beta * P * (shift - expected_shift[:, None])
    grad_logits[range(m), y] -= 1
    grad_W = (X.T @ grad_logits + delta.T @ grad_shift) / m
    grad_b = grad_logits.mean(axis=0)
    grad_delta = grad_shift @ W.T / m
    return cost, grad_W, grad_b, grad_delta
