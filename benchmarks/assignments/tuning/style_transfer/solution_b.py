import numpy as np


def list_neighbours(i, j, height, width):
    candidates = [(i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)]
    return [(r, c) for r, c in candidates if 0 <= r < height and 0 <= c < width]


def compute_transfer_loss(image, filters, content, gram, style_weight, tv_weight):
    height, width = image.shape[:2]
    area = height * width
    activations = {}
    mismatch = -gram
    for i, j in np.ndindex(height, width):
        f = np.tanh(filters.T @ image[i, j])
        activations[i, j] = f
        mismatch = mismatch + np.outer(f, f) / area

    total = style_weight * np.square(mismatch).sum()
    gradient = np.zeros(image.shape)
    for (i, j), f in activations.items():
        residual = f - content[i, j]
        total += residual @ residual / 2
        g_style = 4 / area * (mismatch @ f)
        g_linear = (residual + style_weight * g_style) * (1 - f * f)
        gradient[i, j] = filters @ g_linear
        for r, c in list_neighbours(i, j, height, width):
            difference = image[i, j] - image[r, c]
            # The loops visit each pair of pixels twice.
            total += tv_weight * (difference @ difference) / 2
            gradient[i, j] += 2 * tv_weight * difference
    return total, gradient
