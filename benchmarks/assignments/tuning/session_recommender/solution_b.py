import numpy as np


def compute_session_loss(E, W, rate, sessions, targets):
    batch_size, T = sessions.shape
    rows = np.arange(batch_size)
    lags = np.arange(T - 1, -1, -1)
    decay = np.exp(-rate) ** lags
    onehot = np.eye(E.shape[0])[sessions]
    bag = np.einsum("t,bti->bi", decay, onehot) / decay.sum()
    pooled = bag.dot(E)
    context = np.tanh(pooled.dot(W))
    recent = E[sessions[:, -1]]
    state = context * recent
    scores = state.dot(E.T)
    partition = np.exp(scores).sum(axis=1)
    loss = np.mean(np.log(partition) - scores[rows, targets])

    d_scores = np.exp(scores) / partition[:, None]
    d_scores[rows, targets] -= 1
    d_scores /= batch_size
    d_state = d_scores.dot(E)
    d_linear = d_state * recent * (1 - context * context)
    d_pooled = d_linear.dot(W.T)
    d_E = d_scores.T.dot(state) + bag.T.dot(d_pooled) + onehot[:, -1].T.dot(d_state * context)
    d_weights = np.einsum("bi,bti->t", d_pooled.dot(E.T), onehot)
    d_decay = d_weights / decay.sum() - d_weights.dot(decay) / decay.sum() ** 2
    d_rate = -np.sum(d_decay * decay * lags)
    return loss, d_E, pooled.T.dot(d_linear), d_rate
