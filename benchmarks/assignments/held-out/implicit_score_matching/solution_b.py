import numpy as np


def compute_score_loss(W, b, V, X):
    m = len(X)
    act = np.tanh(np.dot(X, W) + b)
    first = 1 - np.square(act)
    second = -2 * act * first
    out = np.dot(act, V)
    norm_term = np.sum(out * out) / (2 * m)
    trace_term = np.einsum("dh,nh,hd->", W, first, V) / m

    # Gradients of norm_term.
    d_out = out / m
    gV = np.dot(act.T, d_out)
    d_pre = np.dot(d_out, V.T) * first

    # Gradients of trace_term.
    gV += np.einsum("dh,nh->hd", W, first) / m
    gW = np.einsum("nh,hd->dh", first, V) / m
    d_pre += np.einsum("dh,nh,hd->nh", W, second, V) / m

    gW += np.dot(X.T, d_pre)
    gb = np.sum(d_pre, axis=0)
    return norm_term + trace_term, gW, gb, gV
