import numpy as np


def evaluate_logistic(theta, inputs, labels):
    cost = 0
    gradient = np.zeros(len(theta))
    hessian = np.zeros((len(theta), len(theta)))
    for x, label in zip(inputs, labels, strict=True):
        h = 1 / (1 + np.exp(-np.dot(theta, x)))
        cost -= np.log(h if label == 1 else 1 - h)
        gradient += (h - label) * x
        hessian += h * (1 - h) * np.outer(x, x)
    m = len(labels)
    return cost / m, gradient / m, hessian / m


def compute_meta_loss(w, rates, support_X, support_y, query_X, query_y):
    costs, w_grads, rate_grads = [], [], []
    step_matrix = np.diag(rates)
    for task in range(len(support_X)):
        _, train_grad, hessian = evaluate_logistic(w, support_X[task], support_y[task])
        theta = w - step_matrix @ train_grad
        cost, test_grad, _ = evaluate_logistic(theta, query_X[task], query_y[task])
        jacobian = np.eye(len(w)) - step_matrix @ hessian
        costs.append(cost)
        w_grads.append(jacobian.T @ test_grad)
        rate_grads.append(-train_grad * test_grad)
    return np.mean(costs), np.mean(w_grads, axis=0), np.mean(rate_grads, axis=0)
