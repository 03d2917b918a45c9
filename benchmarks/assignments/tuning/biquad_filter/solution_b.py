import numpy as np


def apply_filter(numerator, feedback, samples):
    output = []
    state1 = state2 = 0.0
    for sample in samples:
        value = numerator[0] * sample + state1
        state1 = numerator[1] * sample - feedback[0] * value + state2
        state2 = numerator[2] * sample - feedback[1] * value
        output.append(value)
    return np.array(output)


def compute_filter_loss(b, a, x, target):
    filtered = apply_filter(b, a, x)
    clipped = np.tanh(filtered)
    scale = 1 / np.linalg.norm(target) ** 2
    esr = scale * np.sum((clipped - target) ** 2)
    upstream = 2 * scale * (clipped - target) / np.cosh(filtered) ** 2

    # The adjoint of a linear filter is the same filter in reversed time.
    grad_x = apply_filter(b, a, upstream[::-1])[::-1]
    adjoint = apply_filter([1, 0, 0], a, upstream[::-1])[::-1]
    grad_b = np.array([adjoint @ x, adjoint[1:] @ x[:-1], adjoint[2:] @ x[:-2]])
    grad_a = -np.array([adjoint[1:] @ filtered[:-1], adjoint[2:] @ filtered[:-2]])
    return esr, grad_b, grad_a, grad_x
