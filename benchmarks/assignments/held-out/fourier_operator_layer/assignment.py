"""One layer of a Fourier neural operator on a periodic one-dimensional grid."""

import numpy as np

from grader import Assignment, Function, Part


def run_fourier_forward(x, Wr, Wi, S):
    """Return out and a cache. x is (L, C), Wr and Wi are (K, C, M) with K < L / 2, and S is (C, M).

    F holds the first K rows of fft(x, axis=0), and G[k] = F[k] @ (Wr[k] + 1j * Wi[k]).
    out = tanh(real(ifft(G, n=L, axis=0)) + x @ S).
    """
    W = Wr + 1j * Wi
    F = np.fft.fft(x, axis=0)[: len(W)]
    G = np.einsum("kc,kcm->km", F, W)
    out = np.tanh(np.fft.ifft(G, n=len(x), axis=0).real + x @ S)
    return out, (x, W, S, F, out)


def run_fourier_backward(dout, cache):
    """Return dx, dWr, dWi and dS."""
    x, W, S, F, out = cache
    dz = dout * (1 - out**2)
    dG = np.fft.fft(dz, axis=0)[: len(W)] / len(x)
    dW = np.einsum("kc,km->kcm", F.conj(), dG)
    dF = np.einsum("km,kcm->kc", dG, W.conj())
    dx = len(x) * np.fft.ifft(dF, n=len(x), axis=0).real + dz @ S.T
    return dx, dW.real, dW.imag, x.T @ dz


def draw_inputs(draw):
    shapes = {"x": (8, 2), "Wr": (3, 2, 4), "Wi": (3, 2, 4), "S": (2, 4)}
    return {name: draw.normal(shape) * 0.7 for name, shape in shapes.items()}


forward = Function(run_fourier_forward, ["out"], cache="cache")
backward = Function(run_fourier_backward, ["dx", "dWr", "dWi", "dS"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("skip", "Skip connection gradient", 15, backward, draw_inputs, ["dS"]),
    Part("spectral", "Spectral weight gradients", 35, backward, draw_inputs, ["dWr", "dWi"]),
    Part("input", "Input gradient", 25, backward, draw_inputs, ["dx"]),
]
assignment = Assignment("fourier_operator_layer", parts)
