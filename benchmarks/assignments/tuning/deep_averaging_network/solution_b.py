import numpy as np


def apply_elu(z):
    out = z.copy()
    out[z < 0] = np.exp(z[z < 0]) - 1
    return out


def compute_loss(E, W, b, U, tokens, lengths, y, smoothing):
    grads = [np.zeros_like(p) for p in (E, W, b, U)]
    dE, dW, db, dU = grads
    loss = 0.0
    for i, label in enumerate(y):
        words = tokens[i][: lengths[i]]
        sentence = sum(E[word] for word in words) / len(words)
        pre = sentence @ W + b
        hidden = apply_elu(pre)
        scores = hidden @ U
        log_norm = np.log(np.exp(scores).sum())
        loss += log_norm - (1 - smoothing) * scores[label] - smoothing * scores.mean()
        delta = np.exp(scores - log_norm) - smoothing / len(scores)
        delta[label] -= 1 - smoothing
        dU += np.outer(hidden, delta)
        delta = U @ delta
        delta[pre < 0] *= np.exp(pre[pre < 0])
        db += delta
        dW += np.outer(sentence, delta)
        for word in words:
            dE[word] += W @ delta / len(words)
    for gradient in grads:
        gradient /= len(y)
    return loss / len(y), dE, dW, db, dU
