"""The forward and backward passes of an additive synthesizer with time-varying pitch."""

import numpy as np

from grader import Assignment, Function, Part


def synthesize_audio(pitch, loudness, logits, sample_rate):
    """Return audio and a cache. pitch and loudness have one value per sample.

    phase = 2 * pi * cumsum(pitch) / sample_rate and c = softmax(logits). audio[t] is
    softplus(loudness[t]) times the sum over k of c[k] * sin((k + 1) * phase[t]).
    """
    orders = np.arange(1, len(logits) + 1)
    angles = np.outer(2 * np.pi * np.cumsum(pitch) / sample_rate, orders)
    c = np.exp(logits - np.logaddexp.reduce(logits))
    amplitude = np.logaddexp(0, loudness)
    wave = np.sin(angles) @ c
    return amplitude * wave, (orders, angles, c, amplitude, wave, loudness, sample_rate)


def backpropagate_audio(daudio, cache):
    """Return dpitch, dloudness and dlogits."""
    orders, angles, c, amplitude, wave, loudness, sample_rate = cache
    dwave = daudio * amplitude
    dc = dwave @ np.sin(angles)
    dphase = dwave * (np.cos(angles) @ (c * orders))
    dpitch = 2 * np.pi / sample_rate * np.cumsum(dphase[::-1])[::-1]
    return dpitch, daudio * wave / (1 + np.exp(-loudness)), c * (dc - c @ dc)


def draw_inputs(draw):
    pitch = draw.uniform(2, 5, 9)
    return {"pitch": pitch, "loudness": draw.normal(9), "logits": draw.normal(4), "sample_rate": 50}


forward = Function(synthesize_audio, ["audio"], cache="cache")
backward = Function(backpropagate_audio, ["dpitch", "dloudness", "dlogits"], forward=forward)
parts = [
    Part("forward", "Synthesis", 30, forward, draw_inputs),
    Part("amplitudes", "Amplitude gradients", 35, backward, draw_inputs, ["dloudness", "dlogits"]),
    Part("pitch", "Pitch gradient", 35, backward, draw_inputs, ["dpitch"]),
]
assignment = Assignment("harmonic_synthesizer", parts)
