import numpy as np


def rotate_vector(s, v, p):
    return ((s * s - v @ v) * p + 2 * (v @ p) * v + 2 * s * np.cross(v, p)) / (s * s + v @ v)


def run_transform_forward(points, q, t):
    rotated = np.array([rotate_vector(q[0], q[1:], p) for p in points])
    return rotated + t, (points, q, rotated)


def run_transform_backward(dout, cache):
    points, q, rotated = cache
    s, v = q[0], q[1:]
    grad_points = np.empty_like(points)
    grad_q = np.zeros(4)
    for i, g in enumerate(dout):
        p = points[i]
        # The transpose of a rotation is the rotation by the conjugate quaternion.
        grad_points[i] = rotate_vector(s, -v, g)
        grad_q[0] += s * (g @ p) + g @ np.cross(v, p)
        grad_q[1:] += (g @ v) * p + (v @ p) * g - (g @ p) * v + s * np.cross(p, g)
        grad_q -= (g @ rotated[i]) * q
    grad_q *= 2 / np.sum(q**2)
    return grad_points, grad_q, np.sum(dout, axis=0)
