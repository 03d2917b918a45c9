import numpy as np
from scipy.special import expit


def run_pooling_forward(x, Wa, Wb, eps):
    rows, matrices = [], []
    for image in x:
        M = np.zeros((Wa.shape[1], Wb.shape[1]))
        for pixel in image:
            M += np.outer(expit(pixel @ Wa), expit(pixel @ Wb))
        M /= len(image)
        M += eps
        # The squared norm of sqrt(M) equals the sum of M.
        rows.append(np.sqrt(M / M.sum()).flatten())
        matrices.append(M)
    return np.vstack(rows), {"x": x, "weights": (Wa, Wb), "matrices": matrices}


def run_pooling_backward(dout, cache):
    x = cache["x"]
    Wa, Wb = cache["weights"]
    dx, dWa, dWb = np.zeros_like(x), np.zeros_like(Wa), np.zeros_like(Wb)
    for n, M in enumerate(cache["matrices"]):
        total = M.sum()
        ratio = M / total
        G = dout[n].reshape(M.shape) / (2 * np.sqrt(ratio))
        G -= (G * ratio).sum()
        G /= total * x.shape[1]
        for index, pixel in enumerate(x[n]):
            a, b = expit(pixel @ Wa), expit(pixel @ Wb)
            delta_a = (a - a * a) * G.dot(b)
            delta_b = (b - b * b) * G.T.dot(a)
            dWa += np.outer(pixel, delta_a)
            dWb += np.outer(pixel, delta_b)
            dx[n, index] = Wa.dot(delta_a) + Wb.dot(delta_b)
    return dx, dWa, dWb
