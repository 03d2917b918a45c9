import numpy as np


def run_forward(E, alpha, delta, r, s):
    smoothed = [E[0]]
    for frame in E[1:]:
        smoothed.append(smoothed[-1] + s * (frame - smoothed[-1]))
    smoothed = np.array(smoothed)
    gain = smoothed ** (-alpha)
    base = E * gain + delta
    out = np.power(base, r) - np.power(delta, r)
    return out, (E, smoothed, gain, base, alpha, delta, r, s)


def run_backward(dout, cache):
    E, smoothed, gain, base, alpha, delta, r, s = cache
    dout_sum = dout.sum(axis=0)
    dbase = dout * r * np.power(base, r - 1)
    ddelta = dbase.sum(axis=0) - dout_sum * r * np.power(delta, r - 1)
    dr = (dout * np.power(base, r) * np.log(base)).sum(axis=0)
    dr -= dout_sum * np.power(delta, r) * np.log(delta)
    dgain = dbase * E
    dalpha = -(dgain * gain * np.log(smoothed)).sum(axis=0)
    dsmoothed = -alpha * dgain * smoothed ** (-alpha - 1)
    dE = dbase * gain
    carry = np.zeros(E.shape[1])
    for t in reversed(range(1, len(E))):
        carry = carry + dsmoothed[t]
        dE[t] += s * carry
        carry = (1 - s) * carry
    dE[0] += dsmoothed[0] + carry
    return dE, dalpha, ddelta, dr
