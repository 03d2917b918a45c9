import numpy as np


def apply_softmax(x):
    e = np.exp(x - np.max(x, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)


def backprop_softmax(grad, out):
    return out * (grad - np.sum(grad * out, axis=1, keepdims=True))


def compute_copy_loss(Wv, Wa, u, states, memory, source, targets):
    steps = np.arange(len(targets))
    keys = memory @ Wa.T
    attn = apply_softmax(states @ keys.T)
    vocab_dist = apply_softmax(states @ Wv)
    copy_dist = attn @ np.eye(Wv.shape[1])[source]
    p_gen = 1 / (1 + np.exp(-(states @ u)[:, None]))
    final_dist = p_gen * vocab_dist + (1 - p_gen) * copy_dist
    loss = np.mean(-np.log(final_dist[steps, targets]))

    d_final = np.zeros_like(final_dist)
    d_final[steps, targets] = -1 / final_dist[steps, targets] / len(targets)
    d_logits = backprop_softmax(d_final * p_gen, vocab_dist)
    d_attn = (d_final * (1 - p_gen))[:, source]
    d_keys = backprop_softmax(d_attn, attn).T @ states
    d_p_gen = np.sum(d_final * (vocab_dist - copy_dist), axis=1, keepdims=True)
    d_u = np.sum(d_p_gen * p_gen * (1 - p_gen) * states, axis=0)
    return loss, states.T @ d_logits, d_keys.T @ memory, d_u
