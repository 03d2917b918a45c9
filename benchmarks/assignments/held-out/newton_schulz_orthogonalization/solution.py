import numpy as np


def run_orthogonal_forward(x, W, step_count):
    identity = np.eye(W.shape[1])
    frobenius = np.sqrt(np.sum(W**2))
    current = W / frobenius
    tape = []
    for _ in range(step_count):
        correction = (3 * identity - current.T @ current) / 2
        tape.append((current, correction))
        current = current @ correction
    return x @ current, (x, W, frobenius, tape, current)


def run_orthogonal_backward(dout, cache):
    x, W, frobenius, tape, final = cache
    dx = dout @ final.T
    dcurrent = x.T @ dout
    for previous, correction in tape[::-1]:
        dgram = -0.5 * previous.T @ dcurrent
        dcurrent = dcurrent @ correction.T + previous @ (dgram + dgram.T)
    dfrobenius = -np.sum(dcurrent * W) / frobenius**2
    dW = dcurrent / frobenius + dfrobenius * W / frobenius
    return dx, dW
