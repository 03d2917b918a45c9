import numpy as np


def compute_negative_sdr(estimate, reference):
    inner = np.vdot(estimate, reference)
    reference_energy = np.vdot(reference, reference)
    signal_energy = inner**2 / reference_energy
    noise_energy = np.vdot(estimate, estimate) - signal_energy
    value = 10 * (np.log10(noise_energy) - np.log10(signal_energy))
    dsignal = 2 * inner * reference / reference_energy
    dnoise = 2 * estimate - dsignal
    return value, 10 / np.log(10) * (dnoise / noise_energy - dsignal / signal_energy)


def compute_enhancement_loss(W, b, noisy, clean):
    n = noisy.shape[1]
    spectrum = np.fft.rfft(noisy, axis=1)
    features = np.log(1 + np.abs(spectrum))
    gains = 1.0 / (1.0 + np.exp(-features.dot(W) - b))
    enhanced = np.fft.irfft(gains * spectrum, n=n, axis=1)
    loss, denhanced = compute_negative_sdr(enhanced, clean)

    multiplicity = np.full(n // 2 + 1, 2.0)
    multiplicity[[0, -1]] = 1
    dspectrum = np.fft.rfft(denhanced, axis=1) * multiplicity / n
    dgains = dspectrum.real * spectrum.real + dspectrum.imag * spectrum.imag
    dlogits = dgains * gains * (1 - gains)
    return loss, features.T.dot(dlogits), np.sum(dlogits, axis=0)
