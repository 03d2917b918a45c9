import numpy as np


def compute_episode_loss(W, b, Xs, ys, Xq, yq, temperature):
    m = Xq.shape[0]
    counts = np.bincount(ys)
    support = np.tanh(Xs @ W + b)
    query = np.tanh(Xq @ W + b)
    prototypes = np.zeros((len(counts), W.shape[1]))
    np.add.at(prototypes, ys, support)
    prototypes = prototypes / counts[:, None]

    diff = query[:, None, :] - prototypes[None, :, :]
    distances = np.sum(diff**2, axis=2)
    logits = -distances / temperature
    exp_logits = np.exp(logits - logits.max(axis=1, keepdims=True))
    probs = exp_logits / exp_logits.sum(axis=1, keepdims=True)
    loss = -np.mean(np.log(probs[np.arange(m), yq]))

    dlogits = probs.copy()
    dlogits[np.arange(m), yq] -= 1
    ddistances = -dlogits / (m * temperature)
    dquery = 2 * np.einsum("qk,qkd->qd", ddistances, diff)
    dprototypes = -2 * np.einsum("qk,qkd->kd", ddistances, diff)
    dsupport = dprototypes[ys] / counts[ys][:, None]
    delta_q = dquery * (1 - query**2)
    delta_s = dsupport * (1 - support**2)
    dW = Xs.T @ delta_s + Xq.T @ delta_q
    db = delta_s.sum(axis=0) + delta_q.sum(axis=0)
    return loss, dW, db
