import numpy as np


def synthesize_audio(pitch, loudness, logits, sample_rate):
    weights = np.exp(logits) / np.sum(np.exp(logits))
    envelope = np.log1p(np.exp(loudness))
    omega = 2 * np.pi * pitch / sample_rate
    phase = np.cumsum(omega)
    mix = np.zeros(len(pitch))
    for k, weight in enumerate(weights, start=1):
        mix += weight * np.sin(k * phase)
    return envelope * mix, (weights, envelope, phase, mix, sample_rate)


def backpropagate_audio(daudio, cache):
    weights, envelope, phase, mix, sample_rate = cache
    denvelope = daudio * mix
    dloudness = denvelope * (1 - np.exp(-envelope))
    dmix = daudio * envelope
    dweights = np.zeros_like(weights)
    dphase = np.zeros_like(phase)
    for k, weight in enumerate(weights, start=1):
        dweights[k - 1] = np.sum(dmix * np.sin(k * phase))
        dphase += dmix * weight * k * np.cos(k * phase)
    dlogits = (np.diag(weights) - np.outer(weights, weights)) @ dweights
    domega = np.sum(dphase) - np.cumsum(dphase) + dphase
    return domega * 2 * np.pi / sample_rate, dloudness, dlogits
