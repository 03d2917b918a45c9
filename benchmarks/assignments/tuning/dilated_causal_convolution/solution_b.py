import numpy as np


def convolve_causal(x, kernel, dilation):
    y = x.dot(kernel[1])
    y[dilation:] += x[:-dilation].dot(kernel[0])
    return y


def backpropagate_convolution(dy, x, kernel, dilation):
    dx = np.zeros(x.shape)
    dkernel = np.zeros(kernel.shape)
    for t in range(len(x)):
        dkernel[1] += np.outer(x[t], dy[t])
        dx[t] += kernel[1].dot(dy[t])
        if t >= dilation:
            dkernel[0] += np.outer(x[t - dilation], dy[t])
            dx[t - dilation] += kernel[0].dot(dy[t])
    return dx, dkernel


def run_forward(x, Wf, Wg, Wo, dilation):
    a = np.tanh(convolve_causal(x, Wf, dilation))
    s = 1.0 / (1.0 + np.exp(-convolve_causal(x, Wg, dilation)))
    return x + np.dot(a * s, Wo), (x, Wf, Wg, Wo, dilation, a, s)


def run_backward(dout, cache):
    x, Wf, Wg, Wo, dilation, a, s = cache
    dproduct = np.dot(dout, Wo.T)
    da = dproduct * s
    ds = dproduct * a
    dx_filter, dWf = backpropagate_convolution(da * (1 - a * a), x, Wf, dilation)
    dx_gate, dWg = backpropagate_convolution(ds * s * (1 - s), x, Wg, dilation)
    return dx_filter + dx_gate + dout, dWf, dWg, np.dot((a * s).T, dout)
