import numpy as np


def pool_features(x, p, eps):
    result = np.zeros(x.shape[:2])
    saved = {}
    for image in range(x.shape[0]):
        for channel in range(x.shape[1]):
            logs = np.log(np.where(x[image, channel] > eps, x[image, channel], eps))
            terms = np.exp(p[channel] * logs)
            log_result = (np.log(terms.sum()) - np.log(terms.size)) / p[channel]
            result[image, channel] = np.exp(log_result)
            saved[image, channel] = (logs, terms / terms.sum(), log_result)
    return result, {"x": x, "p": p, "eps": eps, "saved": saved}


def backprop_pooling(dout, cache):
    x, p = cache["x"], cache["p"]
    grad_x = np.zeros(x.shape)
    grad_p = np.zeros(p.shape)
    for (image, channel), (logs, weights, log_result) in cache["saved"].items():
        grad_log = dout[image, channel] * np.exp(log_result)
        active = x[image, channel] > cache["eps"]
        grad_x[image, channel] = grad_log * weights * np.exp(-logs) * active
        grad_p[channel] += grad_log * (np.vdot(weights, logs) - log_result) / p[channel]
    return grad_x, grad_p
