import numpy as np


def project_point(cam):
    jacobian = np.array([[1, 0, -cam[0] / cam[2]], [0, 1, -cam[1] / cam[2]]]) / cam[2]
    return cam[:2] / cam[2], jacobian


def distort_point(q, k):
    gain = 1 + k * (q @ q)
    return gain * q, gain * np.eye(2) + 2 * k * np.outer(q, q)


def compute_reprojection_error(points, t, focal, k, R, observed):
    count = points.shape[0]
    cost = grad_f = grad_k = 0.0
    grad_t = np.zeros(3)
    grad_points = []
    for i in range(count):
        q, J_project = project_point(R @ points[i] + t)
        distorted, J_distort = distort_point(q, k)
        residual = focal * distorted - observed[i]
        cost += residual @ residual / 2
        grad_f += residual @ distorted
        grad_k += focal * (q @ q) * (residual @ q)
        grad_cam = focal * residual @ J_distort @ J_project
        grad_t += grad_cam
        grad_points.append(R.T @ grad_cam)
    return (
        cost / count,
        np.array(grad_points) / count,
        grad_t / count,
        grad_f / count,
        grad_k / count,
    )
