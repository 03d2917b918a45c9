"""A rigid transform of a point set, parameterized by an unnormalized quaternion."""

import numpy as np

from grader import Assignment, Function, Part


def run_transform_forward(points, q, t):
    """Return out and a cache. points is (N, 3), q is (4,) and t is (3,).

    q / |q| has the scalar part w, which comes first, and the vector part u. A point p maps to
    p + 2 * w * cross(u, p) + 2 * cross(u, cross(u, p)) + t.
    """
    norm = np.linalg.norm(q)
    unit = q / norm
    c = np.cross(unit[1:], points)
    return points + 2 * unit[0] * c + 2 * np.cross(unit[1:], c) + t, (points, unit, norm, c)


def run_transform_backward(dout, cache):
    """Return dpoints, dq and dt."""
    points, unit, norm, c = cache
    w, u = unit[0], unit[1:]
    dc = 2 * w * dout + 2 * np.cross(dout, u)
    du = np.sum(2 * np.cross(c, dout) + np.cross(points, dc), axis=0)
    dunit = np.append(2 * np.sum(dout * c), du)
    return dout + np.cross(dc, u), (dunit - unit * (unit @ dunit)) / norm, dout.sum(0)


def draw_inputs(draw):
    return {"points": draw.normal((5, 3)), "q": draw.signed(0.3, 1.3, 4), "t": draw.normal(3)}


forward = Function(run_transform_forward, ["out"], cache="cache")
backward = Function(run_transform_backward, ["dpoints", "dq", "dt"], forward=forward)
parts = [
    Part("forward", "Forward pass", 25, forward, draw_inputs),
    Part("points", "Point and translation gradients", 30, backward, draw_inputs, ["dpoints", "dt"]),
    Part("rotation", "Quaternion gradient", 45, backward, draw_inputs, ["dq"]),
]
assignment = Assignment("quaternion_rigid_transform", parts)
