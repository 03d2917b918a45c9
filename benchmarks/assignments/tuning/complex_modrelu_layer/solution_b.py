import numpy as np


def run_complex_forward(x_re, x_im, A, B, bias):
    inputs = np.hstack([x_re, x_im])
    M = np.block([[A, B], [-B, A]])
    u, v = np.hsplit(inputs.dot(M), 2)
    radius = np.sqrt(u**2 + v**2)
    angle = np.arctan2(v, u)
    length = np.clip(radius + bias, 0, None)
    return length * np.cos(angle), length * np.sin(angle), (inputs, M, radius, angle, length)


def run_complex_backward(dout_re, dout_im, cache):
    inputs, M, radius, angle, length = cache
    c, s = np.cos(angle), np.sin(angle)
    d_radius = np.where(length > 0, dout_re * c + dout_im * s, 0)
    d_angle = length * (dout_im * c - dout_re * s)
    d_u = d_radius * c - d_angle * s / radius
    d_v = d_radius * s + d_angle * c / radius
    d_uv = np.hstack([d_u, d_v])
    d_x_re, d_x_im = np.hsplit(d_uv.dot(M.T), 2)
    d_M = inputs.T.dot(d_uv)
    n, m = len(M) // 2, radius.shape[1]
    d_A = d_M[:n, :m] + d_M[n:, m:]
    d_B = d_M[:n, m:] - d_M[n:, :m]
    return d_x_re, d_x_im, d_A, d_B, np.sum(d_radius, axis=0)
