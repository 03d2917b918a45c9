import numpy as np


def apply_sigmoid(z):
    return 1 / (1 + np.exp(-z))


def apply_nalu(x, W_hat, M_hat, G, eps):
    weight = np.tanh(W_hat) * apply_sigmoid(M_hat)
    magnitude = np.abs(x) + eps
    product = np.prod(magnitude[:, :, None] ** weight, axis=1)
    difference = np.dot(x, weight) - product
    gate = apply_sigmoid(np.dot(x, G))
    out = product + gate * difference
    return out, (x, W_hat, M_hat, G, weight, magnitude, product, difference, gate)


def backprop_nalu(dy, cache):
    x, W_hat, M_hat, G, weight, magnitude, product, difference, gate = cache
    d_gate = dy * difference
    d_logit = d_gate * (gate - gate**2)
    d_sum = dy * gate
    d_product = dy - d_sum
    d_weight = np.dot(x.T, d_sum) + np.dot(np.log(magnitude).T, d_product * product)
    d_magnitude = np.dot(d_product * product, weight.T) / magnitude
    d_x = np.where(x > 0, d_magnitude, -d_magnitude)
    d_x += np.dot(d_sum, weight.T)
    d_x += np.dot(d_logit, G.T)
    mask = apply_sigmoid(M_hat)
    d_W_hat = d_weight * mask / np.cosh(W_hat) ** 2
    d_M_hat = d_weight * np.tanh(W_hat) * mask * (1 - mask)
    return d_x, d_W_hat, d_M_hat, np.dot(x.T, d_logit)
