"""The reprojection error of a pinhole camera with radial distortion."""

import numpy as np

from grader import Assignment, Function, Part


def compute_reprojection_error(points, t, focal, k, R, observed):
    """Return loss, dpoints, dt, dfocal and dk.

    A row p of points has camera coordinates c = R @ p + t and normalized coordinates
    u = c[:2] / c[2]. Its pixel is focal * (1 + k * sum(u**2)) * u. The loss is half the mean,
    over points, of the squared distance between the pixel and its row of observed.
    """
    C = points @ R.T + t
    U = C[:, :2] / C[:, 2:]
    r2 = np.sum(U**2, axis=1, keepdims=True)
    distortion = 1 + k * r2
    error = focal * distortion * U - observed
    G = error / len(points)
    radial = np.sum(G * U, axis=1, keepdims=True)
    dU = focal * (distortion * G + 2 * k * radial * U)
    dC = np.hstack([dU, -np.sum(dU * U, axis=1, keepdims=True)]) / C[:, 2:]
    loss = np.sum(error**2) / (2 * len(points))
    return loss, dC @ R, dC.sum(axis=0), np.sum(radial * distortion), focal * np.sum(radial * r2)


def draw_inputs(draw):
    Q = np.linalg.qr(draw.normal((3, 3))).Q
    return {
        "points": draw.uniform(-1, 1, (6, 3)),
        "t": draw.uniform(-0.5, 0.5, 3) + np.array([0, 0, 3]),
        "focal": 2.5,
        "k": 0.3,
        "R": Q * np.sign(np.linalg.det(Q)),
        "observed": draw.normal((6, 2)),
    }


loss = Function(
    compute_reprojection_error,
    outputs=["loss", "dpoints", "dt", "dfocal", "dk"],
    gradient_of=["points", "t", "focal", "k"],
)
parts = [
    Part("loss", "Reprojection error", 25, loss, draw_inputs, ["loss"]),
    Part("intrinsics", "Intrinsic gradients", 30, loss, draw_inputs, ["dfocal", "dk"]),
    Part("geometry", "Point and translation gradients", 45, loss, draw_inputs, ["dpoints", "dt"]),
]
assignment = Assignment("camera_reprojection", parts)
