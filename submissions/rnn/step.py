"""A correct solution of examples/rnn.py, with a cache of its own design."""

from types import SimpleNamespace

import numpy as np


def rnn_step_forward(x, h, Wx, Wh, b):
    a = x.dot(Wx) + h.dot(Wh) + b
    out = np.tanh(a)
    return out, SimpleNamespace(out=out, x=x, h=h, Wx=Wx, Wh=Wh)


def rnn_step_backward(dout, cache):
    da = dout * (1 - cache.out * cache.out)
    dx = da.dot(cache.Wx.T)
    dh = da.dot(cache.Wh.T)
    dWx = cache.x.T.dot(da)
    dWh = cache.h.T.dot(da)
    db = np.sum(da, axis=0)
    return dx, dh, dWx, dWh, db
