import numpy as np


def compute_upsampling_loss(W, b, x, target, scale):
    activations = np.tanh(np.dot(x, W) + b)
    gray = np.mean(x, axis=-1)
    prediction = np.kron(gray, np.ones((scale, scale)))
    for index in range(scale * scale):
        u, v = divmod(index, scale)
        prediction[u::scale, v::scale] += activations[:, :, index]
    diff = prediction - target
    loss = np.mean(np.sqrt(diff * diff + 0.01))

    dprediction = diff / np.sqrt(diff * diff + 0.01) / target.size
    dactivations = np.zeros_like(activations)
    for index in range(scale * scale):
        u, v = divmod(index, scale)
        dactivations[:, :, index] = dprediction[u::scale, v::scale]
    dgray = np.sum(dactivations, axis=-1)
    dlinear = (dactivations * (1 - activations**2)).reshape(-1, scale * scale)
    dW = np.dot(x.reshape(-1, x.shape[2]).T, dlinear)
    db = np.sum(dlinear, axis=0)
    dx = np.dot(dlinear, W.T).reshape(x.shape)
    dx += dgray[:, :, np.newaxis] / x.shape[2]
    return loss, dW, db, dx
