import numpy as np
from scipy.special import expit

SLOPE = 1.702


def run_mixer_forward(x, gain, W1, W2):
    result = x.copy()
    saved = []
    for i, tokens in enumerate(x):
        r = np.sqrt((tokens**2).mean(axis=1) + 1e-5)[:, None]
        x_hat = tokens / r
        a = W1.dot(x_hat) * gain
        result[i] += W2.dot(a * expit(SLOPE * a))
        saved.append((r, x_hat, a))
    return result, (saved, gain, W1, W2)


def run_mixer_backward(dout, cache):
    saved, gain, W1, W2 = cache
    gx = dout.copy()
    ggain, gW1, gW2 = np.zeros_like(gain), np.zeros_like(W1), np.zeros_like(W2)
    for i, (r, x_hat, a) in enumerate(saved):
        gate = expit(SLOPE * a)
        gW2 += dout[i].dot((a * gate).T)
        gh = W2.T.dot(dout[i])
        ga = gh * gate + gh * a * SLOPE * gate * (1 - gate)
        ggain += (ga * W1.dot(x_hat)).sum(axis=0)
        gW1 += (ga * gain).dot(x_hat.T)
        gx_hat = W1.T.dot(ga * gain)
        radial = (gx_hat * x_hat).mean(axis=1)[:, None]
        gx[i] += (gx_hat - radial * x_hat) / r
    return gx, ggain, gW1, gW2
