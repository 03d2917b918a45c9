"""Batch normalisation, forward and backward."""

import numpy as np

from grader import Assignment, Function, Part


def batchnorm_forward(x, gamma, beta, eps):
    return gamma * (x - x.mean(0)) / np.sqrt(x.var(0) + eps) + beta


def batchnorm_backward(dout, x, gamma, eps):
    std = np.sqrt(x.var(0) + eps)
    x_hat = (x - x.mean(0)) / std
    d_hat = dout * gamma
    dx = (d_hat - d_hat.mean(0) - x_hat * (d_hat * x_hat).mean(0)) / std
    return dx, (dout * x_hat).sum(0), dout.sum(0)


def draw_forward(draw):
    return {"x": draw.normal((7, 4)), "gamma": draw.normal(4), "beta": draw.normal(4), "eps": 0.03}


def draw_backward(draw):
    dout, x = draw.normal((7, 4)), draw.normal((7, 4))
    return {"dout": dout, "x": x, "gamma": draw.normal(4), "eps": 0.03}


backward = Function(batchnorm_backward, ["dx", "dgamma", "dbeta"])
parts = [
    Part("forward", "Forward", 30, Function(batchnorm_forward, ["out"]), draw_forward),
    Part("backward", "Backward", 70, backward, draw_backward),
]
assignment = Assignment("batchnorm", parts)
