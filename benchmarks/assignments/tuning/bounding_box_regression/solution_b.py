import numpy as np


def measure_box(sides):
    horizontal = sides[0] + sides[2]
    vertical = sides[1] + sides[3]
    return horizontal * vertical, np.array([vertical, horizontal, vertical, horizontal])


def compute_box_loss(W, b, X, margins, weights):
    cost = 0.0
    gW = np.zeros_like(W)
    gb = np.zeros(4)
    for i in range(len(X)):
        box = np.exp(X[i] @ W + b)
        area, area_grad = measure_box(box)
        target_area, _ = measure_box(margins[i])
        common, common_grad = measure_box(np.minimum(box, margins[i]))
        common_grad[box > margins[i]] = 0
        combined = area + target_area - common
        cost += weights[i] * (np.log(combined) - np.log(common))
        box_grad = (area_grad - common_grad) / combined - common_grad / common
        delta = weights[i] * box * box_grad
        gW += np.outer(X[i], delta)
        gb += delta
    normalizer = sum(weights)
    return cost / normalizer, gW / normalizer, gb / normalizer
