import numpy as np


def run_swiglu_forward(x, W_gate, W_up, W_down, beta):
    tokens = x.reshape(-1, x.shape[-1])
    W_in = np.hstack([W_gate, W_up])
    gate, value = np.split(tokens @ W_in, 2, axis=1)
    sig = 1 / (1 + np.exp(-beta * gate))
    swish = gate * sig
    hidden = swish * value
    y = (hidden @ W_down).reshape(x.shape)
    return y, (tokens, W_in, W_down, beta, gate, value, sig, swish, hidden)


def run_swiglu_backward(dy, cache):
    tokens, W_in, W_down, beta, gate, value, sig, swish, hidden = cache
    dy_flat = dy.reshape(tokens.shape)
    dW_down = hidden.T @ dy_flat
    dhidden = dy_flat @ W_down.T
    dvalue = dhidden * swish
    dswish = dhidden * value
    dscaled = dswish * gate * sig * (1 - sig)
    dbeta = np.sum(dscaled * gate)
    dgate = dswish * sig + dscaled * beta
    dprojected = np.hstack([dgate, dvalue])
    dW_gate, dW_up = np.split(tokens.T @ dprojected, 2, axis=1)
    dx = (dprojected @ W_in.T).reshape(dy.shape)
    return dx, dW_gate, dW_up, dW_down, dbeta
