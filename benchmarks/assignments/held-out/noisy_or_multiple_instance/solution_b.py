import numpy as np
from scipy.special import expit


def compute_bag_loss(w, b, leak, X, bag, y):
    instance_prob = expit(np.dot(X, w) + b)
    survival = np.full(y.shape, 1 - leak)
    np.multiply.at(survival, bag, 1 - instance_prob)
    y_hat = 1 - survival
    cost = np.mean(-y * np.log(y_hat) - (1 - y) * np.log(survival))

    bag_error = (1 - y / y_hat) / y.size
    instance_error = bag_error[bag] * instance_prob
    w_grad = np.dot(instance_error, X)
    b_grad = np.sum(instance_error)
    leak_grad = np.sum(bag_error) / (1 - leak)
    return cost, w_grad, b_grad, leak_grad
