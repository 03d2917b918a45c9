import numpy as np


def run_complex_forward(x_re, x_im, A, B, bias):
    x = x_re + 1j * x_im
    W = A + 1j * B
    z = x @ W
    modulus = np.abs(z)
    phase = z / modulus
    amplitude = np.maximum(modulus + bias, 0)
    out = amplitude * phase
    return out.real, out.imag, (x, W, modulus, phase, amplitude)


def run_complex_backward(dout_re, dout_im, cache):
    x, W, modulus, phase, amplitude = cache
    rotated = (dout_re + 1j * dout_im) * phase.conj()
    along = rotated.real * (amplitude > 0)
    across = rotated.imag * amplitude / modulus
    dz = (along + 1j * across) * phase
    dx = dz @ W.conj().T
    dW = x.conj().T @ dz
    return dx.real, dx.imag, dW.real, dW.imag, along.sum(axis=0)
