import numpy as np


def locate_patch(theta, point):
    r, c = theta.dot([point[0], point[1], 1.0])
    i, j = int(r), int(c)
    row_weights = np.array([i + 1 - r, r - i])
    col_weights = np.array([j + 1 - c, c - j])
    return i, j, row_weights, col_weights


def run_sampler_forward(image, theta, grid):
    values = []
    for point in grid:
        i, j, wr, wc = locate_patch(theta, point)
        values.append(wr.dot(image[i : i + 2, j : j + 2]).dot(wc))
    return np.array(values), {"image": image, "theta": theta, "grid": grid}


def run_sampler_backward(dsamples, cache):
    g_image = np.zeros(cache["image"].shape)
    g_theta = np.zeros((2, 3))
    for p, point in enumerate(cache["grid"]):
        i, j, wr, wc = locate_patch(cache["theta"], point)
        patch = cache["image"][i : i + 2, j : j + 2]
        g_image[i : i + 2, j : j + 2] += dsamples[p] * np.outer(wr, wc)
        along_rows = (patch[1] - patch[0]).dot(wc)
        along_cols = (patch[:, 1] - patch[:, 0]).dot(wr)
        homogeneous = np.append(point, 1)
        g_theta[0] += dsamples[p] * along_rows * homogeneous
        g_theta[1] += dsamples[p] * along_cols * homogeneous
    return g_image, g_theta
