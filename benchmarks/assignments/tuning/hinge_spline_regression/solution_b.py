import numpy as np


def compute_spline_loss(line, jumps, knots, x, y, sharpness):
    intercept, slope = line
    y_hat = intercept + slope * x
    exponentials = []
    for k in range(len(knots)):
        e = np.exp(sharpness * (x - knots[k]))
        y_hat += jumps[k] / sharpness * np.log(1 + e)
        exponentials.append(e)
    c = np.cosh(y - y_hat)
    J = np.log(c).mean()

    dy_hat = -np.sinh(y - y_hat) / c / x.size
    dline = np.array([np.sum(dy_hat), np.sum(dy_hat * x)])
    djumps = np.zeros(len(knots))
    dknots = np.zeros(len(knots))
    for k, e in enumerate(exponentials):
        djumps[k] = np.sum(dy_hat * np.log(1 + e)) / sharpness
        dknots[k] = -jumps[k] * np.sum(dy_hat * e / (1 + e))
    return J, dline, djumps, dknots
