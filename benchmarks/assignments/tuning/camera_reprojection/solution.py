import numpy as np


def compute_reprojection_error(points, t, focal, k, R, observed):
    n = len(points)
    x, y, z = (points.dot(R.T) + t).T
    u = x / z
    v = y / z
    radius_sq = u * u + v * v
    factor = 1 + k * radius_sq
    ex = focal * factor * u - observed[:, 0]
    ey = focal * factor * v - observed[:, 1]
    loss = 0.5 * np.mean(ex**2 + ey**2)

    dfocal = np.mean(ex * factor * u + ey * factor * v)
    dfactor = focal * (ex * u + ey * v) / n
    dk = np.sum(dfactor * radius_sq)
    du = focal * factor * ex / n + dfactor * k * 2 * u
    dv = focal * factor * ey / n + dfactor * k * 2 * v
    dx = du / z
    dy = dv / z
    dz = -(du * x + dv * y) / z**2
    dcam = np.column_stack((dx, dy, dz))
    return loss, dcam.dot(R), np.sum(dcam, axis=0), dfocal, dk
