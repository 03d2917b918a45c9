"""A layer of leaky-integrator neurons with a soft reset and learned decay rates."""

import numpy as np

from grader import Assignment, Function, Part


def simulate_neurons(currents, decay_logits, threshold, sharpness):
    """Return spikes and a cache. currents and spikes are (T, N, H), and decay_logits is (H,).

    With u = 0 and s = 0 before the first step, each step computes
    u = sigmoid(decay_logits) * u + currents[t] - threshold * s, and then
    s = spikes[t] = sigmoid(sharpness * (u - threshold)).
    """
    decay = 1 / (1 + np.exp(-decay_logits))
    u = s = np.zeros(currents.shape[1:])
    previous, spikes = np.zeros_like(currents), np.zeros_like(currents)
    for t, current in enumerate(currents):
        previous[t] = u
        u = decay * u + current - threshold * s
        s = 1 / (1 + np.exp(-sharpness * (u - threshold)))
        spikes[t] = s
    return spikes, (decay, threshold, sharpness, previous, spikes)


def backprop_neurons(dspikes, cache):
    """Return dcurrents and ddecay_logits, including the gradient through the reset."""
    decay, threshold, sharpness, previous, spikes = cache
    dcurrents = np.zeros_like(spikes)
    du = np.zeros(spikes.shape[1:])
    for t in reversed(range(len(spikes))):
        ds = dspikes[t] - threshold * du
        du = decay * du + ds * sharpness * spikes[t] * (1 - spikes[t])
        dcurrents[t] = du
    return dcurrents, np.sum(dcurrents * previous, axis=(0, 1)) * decay * (1 - decay)


def draw_inputs(draw):
    currents = draw.uniform(-0.2, 1.2, (4, 2, 3))
    return {
        "currents": currents,
        "decay_logits": draw.normal(3),
        "threshold": 0.8,
        "sharpness": 3.0,
    }


forward = Function(simulate_neurons, ["spikes"], cache="cache")
backward = Function(backprop_neurons, ["dcurrents", "ddecay_logits"], forward=forward)
parts = [
    Part("forward", "Membrane dynamics", 30, forward, draw_inputs),
    Part("currents", "Current gradient", 40, backward, draw_inputs, ["dcurrents"]),
    Part("decay", "Decay gradient", 30, backward, draw_inputs, ["ddecay_logits"]),
]
assignment = Assignment("leaky_integrator", parts)
