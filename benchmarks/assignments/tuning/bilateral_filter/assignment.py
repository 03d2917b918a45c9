"""A bilateral filter whose bandwidths are trained to denoise an image."""

import numpy as np

from grader import Assignment, Function, Part


def compute_denoising_loss(image, sigma_space, sigma_range, clean):
    """Return loss, dimage, dsigma_space and dsigma_range.

    Each filtered pixel is a weighted mean of all pixels of image. The weight of a pair at
    Euclidean distance d with intensity difference r is
    exp(-d**2 / (2 * sigma_space**2) - r**2 / (2 * sigma_range**2)).
    The loss is the mean squared difference between the filtered image and clean.
    """
    v = image.ravel()
    grid = np.indices(image.shape).reshape(2, -1).T
    D = np.sum((grid[:, None] - grid) ** 2, axis=2)
    R = v[:, None] - v
    W = np.exp(-D / (2 * sigma_space**2) - R**2 / (2 * sigma_range**2))
    A = W / W.sum(axis=1, keepdims=True)
    filtered = A @ v
    error = filtered - clean.ravel()
    dfiltered = 2 * error / v.size
    dE = dfiltered[:, None] * A * (v - filtered[:, None])
    dR = -dE * R / sigma_range**2
    dv = A.T @ dfiltered + dR.sum(axis=1) - dR.sum(axis=0)
    dspace, drange = np.sum(dE * D) / sigma_space**3, np.sum(dE * R**2) / sigma_range**3
    return np.mean(error**2), dv.reshape(image.shape), dspace, drange


def draw_inputs(draw):
    image, clean = draw.uniform(0, 1, (3, 4)), draw.uniform(0, 1, (3, 4))
    return {"image": image, "sigma_space": 1.3, "sigma_range": 0.4, "clean": clean}


loss = Function(
    compute_denoising_loss,
    outputs=["loss", "dimage", "dsigma_space", "dsigma_range"],
    gradient_of=["image", "sigma_space", "sigma_range"],
)
parts = [
    Part("loss", "Denoising loss", 30, loss, draw_inputs, ["loss"]),
    Part("sigmas", "Bandwidth gradients", 35, loss, draw_inputs, ["dsigma_space", "dsigma_range"]),
    Part("image", "Image gradient", 35, loss, draw_inputs, ["dimage"]),
]
assignment = Assignment("bilateral_filter", parts)
