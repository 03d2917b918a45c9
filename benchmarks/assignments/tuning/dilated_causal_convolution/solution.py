import numpy as np


def run_forward(x, Wf, Wg, Wo, dilation):
    C = x.shape[1]
    delayed = np.zeros_like(x)
    delayed[dilation:] = x[:-dilation]
    columns = np.concatenate([delayed, x], axis=1)
    kernel = np.concatenate([Wf.reshape(2 * C, -1), Wg.reshape(2 * C, -1)], axis=1)
    filter_in, gate_in = np.split(columns @ kernel, 2, axis=1)
    filt = np.tanh(filter_in)
    gate = 1 / (1 + np.exp(-gate_in))
    hidden = filt * gate
    out = hidden @ Wo + x
    return out, (columns, kernel, filt, gate, hidden, Wo, dilation)


def run_backward(dout, cache):
    columns, kernel, filt, gate, hidden, Wo, dilation = cache
    C = dout.shape[1]
    dWo = hidden.T @ dout
    dhidden = dout @ Wo.T
    dfilter_in = dhidden * (gate - hidden * filt)
    dgate_in = dhidden * hidden * (1 - gate)
    dWf = (columns.T @ dfilter_in).reshape(2, C, -1)
    dWg = (columns.T @ dgate_in).reshape(2, C, -1)
    dcolumns = np.concatenate([dfilter_in, dgate_in], axis=1) @ kernel.T
    dx = dout + dcolumns[:, C:]
    dx[:-dilation] += dcolumns[dilation:, :C]
    return dx, dWf, dWg, dWo
