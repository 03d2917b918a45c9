import numpy as np


def run_fourier_forward(x, Wr, Wi, S):
    n = len(x)
    total = x @ S
    modes = []
    for k in range(len(Wr)):
        basis = np.exp(2j * np.pi * k * np.arange(n) / n)
        coefficient = np.conj(basis) @ x
        R = Wr[k] + 1j * Wi[k]
        total = total + np.real(np.outer(basis, coefficient @ R)) / n
        modes.append((basis, coefficient, R))
    y = np.tanh(total)
    return y, (x, S, y, modes)


def run_fourier_backward(dout, cache):
    x, S, y, modes = cache
    delta = (1 - y) * (1 + y) * dout
    grad_x = delta @ S.T
    grad_real, grad_imag = [], []
    for basis, coefficient, R in modes:
        projected = basis @ delta / len(x)
        product = np.outer(coefficient, projected)
        grad_real.append(np.real(product))
        grad_imag.append(-np.imag(product))
        grad_x += np.real(np.outer(np.conj(basis), R @ projected))
    return grad_x, np.array(grad_real), np.array(grad_imag), x.T @ delta
