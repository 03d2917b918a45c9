import numpy as np


def run_transform_forward(points, q, t):
    length = np.sqrt(q @ q)
    q_hat = q / length
    w, x, y, z = q_hat
    K = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    R = np.eye(3) + 2 * w * K + 2 * K @ K
    out = points @ R.T + t
    return out, (points, q_hat, length, K, R)


def run_transform_backward(dout, cache):
    points, q_hat, length, K, R = cache
    dt = dout.sum(axis=0)
    dpoints = dout @ R
    dR = dout.T @ points
    dw = 2 * np.sum(dR * K)
    dK = 2 * q_hat[0] * dR + 2 * (dR @ K.T + K.T @ dR)
    dx = dK[2, 1] - dK[1, 2]
    dy = dK[0, 2] - dK[2, 0]
    dz = dK[1, 0] - dK[0, 1]
    dq_hat = np.array([dw, dx, dy, dz])
    dq = (np.eye(4) - np.outer(q_hat, q_hat)) @ dq_hat / length
    return dpoints, dq, dt
