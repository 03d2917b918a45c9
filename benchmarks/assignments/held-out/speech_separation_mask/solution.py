import numpy as np


def compute_separation_loss(M, D, frames, target):
    gate = 1 / (1 + np.exp(-(frames @ M)))
    source = gate * frames
    segments = source @ D
    est = segments.flatten() - np.mean(segments)
    target_energy = np.sum(target**2)
    alpha = np.dot(est, target) / target_energy
    noise = est - alpha * target
    signal_power = alpha**2 * target_energy
    noise_power = np.sum(noise**2)
    loss = 10 * (np.log10(noise_power) - np.log10(signal_power))

    c = 10 / np.log(10)
    dnoise = 2 * c * noise / noise_power
    dalpha = -2 * c / alpha - np.dot(dnoise, target)
    dest = dnoise + dalpha * target / target_energy
    dsegments = (dest - dest.mean()).reshape(segments.shape)
    dD = source.T @ dsegments
    dgate = (dsegments @ D.T) * frames
    dM = frames.T @ (dgate * gate * (1 - gate))
    return loss, dM, dD
