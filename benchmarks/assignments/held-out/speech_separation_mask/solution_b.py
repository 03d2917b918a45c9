import numpy as np
from scipy.special import expit


def compute_negative_sdr(x, reference):
    x = x - x.mean()
    length = np.linalg.norm(x)
    unit_reference = reference / np.linalg.norm(reference)
    rho = x @ unit_reference / length
    value = 10 * np.log10(1 / rho**2 - 1)
    d_rho = -20 / (np.log(10) * rho * (1 - rho**2))
    return value, d_rho * (unit_reference - rho * x / length) / length


def compute_separation_loss(M, D, frames, target):
    hop = D.shape[1]
    masks = [expit(f @ M) for f in frames]
    audio = np.concatenate([(m * f) @ D for m, f in zip(masks, frames, strict=True)])
    value, d_audio = compute_negative_sdr(audio, target)
    d_M, d_D = np.zeros(M.shape), np.zeros(D.shape)
    for t, f in enumerate(frames):
        chunk = d_audio[t * hop : (t + 1) * hop]
        m = masks[t]
        d_D += np.outer(m * f, chunk)
        d_M += np.outer(f, (D @ chunk) * f * m * (1 - m))
    return value, d_M, d_D
