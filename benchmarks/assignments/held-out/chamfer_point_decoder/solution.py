import numpy as np
from scipy.spatial.distance import cdist


def compute_chamfer_loss(W1, b1, W2, grid, cloud):
    z = grid @ W1 + b1
    h = np.maximum(0, z)
    points = h @ W2
    dist = cdist(points, cloud, "sqeuclidean")
    loss = dist.min(axis=1).mean() + dist.min(axis=0).mean()

    nearest_target = np.argmin(dist, axis=1)
    nearest_point = np.argmin(dist, axis=0)
    dpoints = 2 * (points - cloud[nearest_target]) / len(points)
    np.add.at(dpoints, nearest_point, 2 * (points[nearest_point] - cloud) / len(cloud))
    dW2 = h.T @ dpoints
    dz = dpoints @ W2.T
    dz[z <= 0] = 0
    dW1 = grid.T @ dz
    db1 = np.sum(dz, axis=0)
    return loss, dW1, db1, dW2
