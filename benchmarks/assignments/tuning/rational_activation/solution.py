import numpy as np


def evaluate_polynomial(coefficients, x):
    """Return the value and the derivative by Horner's method."""
    value = np.zeros_like(x)
    derivative = np.zeros_like(x)
    for c in coefficients[::-1]:
        derivative = derivative * x + value
        value = value * x + c
    return value, derivative


def run_rational_forward(x, a, b):
    p, p_prime = evaluate_polynomial(a, x)
    s, s_prime = evaluate_polynomial(np.append(0, b), x)
    q = 1 + np.abs(s)
    return p / q, (x, p, p_prime, q, np.sign(s), s_prime, len(a), len(b))


def run_rational_backward(dout, cache):
    x, p, p_prime, q, sign, s_prime, m, n = cache
    q_prime = sign * s_prime
    dx = dout * (p_prime * q - p * q_prime) / q**2
    da = np.array([np.sum(dout * x**j / q) for j in range(m)])
    db = np.array([-np.sum(dout * sign * x**k * p / q**2) for k in range(1, n + 1)])
    return dx, da, db
