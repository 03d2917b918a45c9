import numpy as np


def compute_preference_loss(E, U, chosen, rejected, reference_gap, beta):
    pair_count = chosen.shape[0]
    tokens = np.concatenate([chosen, rejected])
    inputs, targets = tokens[:, :-1], tokens[:, 1:]
    hidden = np.tanh(E[inputs])
    logits = hidden @ U
    probs = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probs = probs / probs.sum(axis=-1, keepdims=True)
    one_hot = np.eye(U.shape[1])[targets]
    sequence_logp = (one_hot * np.log(probs)).sum(axis=(1, 2))
    advantage = sequence_logp[:pair_count] - sequence_logp[pair_count:] - reference_gap
    win_prob = 1 / (1 + np.exp(-beta * advantage))
    loss = -np.log(win_prob).mean()

    weight = beta * (1 - win_prob) / pair_count
    signed_weight = np.concatenate([weight, -weight])
    dlogits = signed_weight[:, None, None] * (probs - one_hot)
    dU = np.einsum("nth,ntv->hv", hidden, dlogits)
    dembedded = (dlogits @ U.T) * (1 - hidden * hidden)
    dE = np.zeros_like(E)
    np.add.at(dE, inputs, dembedded)
    return loss, dE, dU
