import numpy as np


def compute_pooling_loss(W, b, X, A, penalty):
    k = W.shape[1]
    exp_logits = np.exp(X @ W + b)
    S = exp_logits / exp_logits.sum(axis=1, keepdims=True)
    D = np.diag(A.sum(axis=0))
    numerator = np.trace(S.T @ A @ S)
    denominator = np.trace(S.T @ D @ S)
    gram = S.T @ S
    gram_norm = np.sqrt(np.sum(gram**2))
    deviation = gram / gram_norm - np.identity(k) / k**0.5
    ortho = np.sqrt(np.sum(deviation**2))
    loss = penalty * ortho - numerator / denominator

    dS_cut = -2 * A @ S / denominator + 2 * numerator * D @ S / denominator**2
    ddeviation = deviation / ortho
    dgram = ddeviation / gram_norm - gram * np.sum(ddeviation * gram) / gram_norm**3
    dS_ortho = S @ (dgram + dgram.T)
    dS = dS_cut + penalty * dS_ortho
    dlogits = np.zeros_like(S)
    for i in range(len(S)):
        jacobian = np.diag(S[i]) - np.outer(S[i], S[i])
        dlogits[i] = jacobian @ dS[i]
    return loss, X.T @ dlogits, dlogits.sum(axis=0)
