import numpy as np


def upsample_signal(x, w, b, stride, crop):
    length, kernel_size = x.shape[2], w.shape[2]
    out_length = (length - 1) * stride + kernel_size - 2 * crop
    positions = np.add.outer(np.arange(length) * stride, np.arange(kernel_size)) - crop
    scatter = (positions.reshape(-1, 1) == np.arange(out_length)).astype(float)
    patches = np.tensordot(x, w, axes=(1, 0)).transpose(0, 2, 1, 3)
    columns = patches.reshape(x.shape[0], w.shape[1], length * kernel_size)
    y = columns @ scatter + b.reshape(1, -1, 1)
    return y, (x, w, scatter)


def backprop_upsampling(dout, cache):
    x, w, scatter = cache
    batch_size, _, length = x.shape
    _, filter_count, kernel_size = w.shape
    dcolumns = dout @ scatter.T
    dpatches = dcolumns.reshape(batch_size, filter_count, length, kernel_size)
    dx = np.tensordot(dpatches, w, axes=([1, 3], [1, 2])).transpose(0, 2, 1)
    dw = np.tensordot(x, dpatches, axes=([0, 2], [0, 2]))
    db = dout.sum(axis=2).sum(axis=0)
    return dx, dw, db
