import numpy as np


def run_rational_forward(x, a, b):
    numerator = sum(a[i] * x**i for i in range(len(a)))
    inner = sum(b[i] * x ** (i + 1) for i in range(len(b)))
    reciprocal = 1 / (1 + abs(inner))
    return numerator * reciprocal, (x, a, b, numerator, inner, reciprocal)


def run_rational_backward(dout, cache):
    x, a, b, numerator, inner, reciprocal = cache
    g_numerator = dout * reciprocal
    g_denominator = -dout * numerator * reciprocal**2
    g_inner = np.where(inner >= 0, g_denominator, -g_denominator)

    g_x = np.zeros(x.shape)
    g_a = np.zeros(len(a))
    g_b = np.zeros(len(b))
    g_a[0] = g_numerator.sum()
    for i in range(1, len(a)):
        g_a[i] = (g_numerator * x**i).sum()
        g_x += g_numerator * i * a[i] * x ** (i - 1)
    for i in range(len(b)):
        g_b[i] = (g_inner * x ** (i + 1)).sum()
        g_x += g_inner * (i + 1) * b[i] * x**i
    return g_x, g_a, g_b
