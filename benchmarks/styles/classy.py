# A network object that keeps its activations, behind the course's function.
import numpy as np
from scipy.special import expit


def sigmoid_gradient(z):
    return expit(z) * (1.0 - expit(z))


class Network:
    def __init__(self, flat, sizes, alpha):
        inputs, hidden, self.classes = sizes
        first, second = np.split(flat, [hidden * (inputs + 1)])
        self.w_hidden = first.reshape(hidden, -1)
        self.w_out = second.reshape(self.classes, -1)
        self.alpha = alpha

    def encode(self, labels):
        return np.eye(self.classes)[labels]

    def forward(self, data):
        self.n = data.shape[0]
        self.inputs = np.insert(data, 0, 1, axis=1)
        self.net = self.inputs @ self.w_hidden.T
        self.hidden = np.insert(expit(self.net), 0, 1, axis=1)
        self.out = expit(self.hidden @ self.w_out.T)

    def loss(self, target):
        on = target * np.log(self.out)
        off = (1 - target) * np.log(1 - self.out)
        return -np.mean(np.sum(on + off, axis=1))

    def penalty(self):
        size = sum(np.square(w[:, 1:]).sum() for w in (self.w_hidden, self.w_out))
        return 0.5 * self.alpha * size / self.n

    def backward(self, target):
        err_out = self.out - target
        g_out = err_out.T @ self.hidden / self.n
        err_hidden = err_out @ self.w_out[:, 1:]
        err_hidden *= sigmoid_gradient(self.net)
        g_hidden = err_hidden.T @ self.inputs / self.n
        for g, w in ((g_hidden, self.w_hidden), (g_out, self.w_out)):
            g[:, 1:] += self.alpha / self.n * w[:, 1:]
        return np.append(g_hidden, g_out)


def nn_cost_function(nn_params, input_size, hidden_size, num_labels, X, y, lambda_=0.0):
    model = Network(nn_params, (input_size, hidden_size, num_labels), lambda_)
    target = model.encode(y)
    model.forward(X)
    cost = model.loss(target) + model.penalty()
    return cost, model.backward(target)
