import numpy as np


def synthesize_audio(pitch, loudness, logits, sample_rate):
    T = pitch.shape[0]
    integrator = np.tril(np.ones((T, T))) * (2 * np.pi / sample_rate)
    theta = integrator.dot(pitch)
    harmonic = np.arange(logits.shape[0]) + 1
    sines = np.sin(harmonic[None, :] * theta[:, None])
    cosines = np.cos(harmonic[None, :] * theta[:, None])
    e = np.exp(logits - logits.max())
    p = e / e.sum()
    gain = np.log(1 + np.exp(loudness))
    partials = gain[:, None] * p * sines
    return partials.sum(axis=1), (integrator, harmonic, sines, cosines, p, gain, loudness, partials)


def backpropagate_audio(daudio, cache):
    integrator, harmonic, sines, cosines, p, gain, loudness, partials = cache
    sigmoid = np.exp(loudness) / (1 + np.exp(loudness))
    d_loudness = daudio * sines.dot(p) * sigmoid
    d_log_p = partials.T.dot(daudio)
    d_logits = d_log_p - p * d_log_p.sum()
    d_angles = np.outer(daudio * gain, p) * cosines
    d_theta = d_angles.dot(harmonic)
    d_pitch = integrator.T.dot(d_theta)
    return d_pitch, d_loudness, d_logits
