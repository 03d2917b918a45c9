import numpy as np


def compute_lattice(emissions, labels):
    can_skip = labels[2:] != labels[:-2]
    table = np.zeros(emissions.shape)
    table[0, :2] = emissions[0, :2]
    for t in range(1, emissions.shape[0]):
        incoming = table[t - 1].copy()
        incoming[1:] += table[t - 1, :-1]
        incoming[2:] += can_skip * table[t - 1, :-2]
        table[t] = incoming * emissions[t]
    return table


def compute_ctc_loss(W, b, frames, transcript):
    exp_scores = np.exp(np.dot(frames, W) + b)
    probs = exp_scores / np.sum(exp_scores, axis=1, keepdims=True)
    padded = np.append(np.insert(transcript, np.arange(len(transcript)), 0), 0)
    emissions = probs[:, padded]
    forward = compute_lattice(emissions, padded)
    backward = compute_lattice(emissions[::-1, ::-1], padded[::-1])[::-1, ::-1]
    total = forward[-1, -1] + forward[-1, -2]
    occupancy = forward * backward / (emissions * total)

    soft_targets = np.zeros(probs.shape)
    for s, symbol in enumerate(padded):
        soft_targets[:, symbol] += occupancy[:, s]
    delta = probs - soft_targets
    return -np.log(total), np.dot(frames.T, delta), np.sum(delta, axis=0)
