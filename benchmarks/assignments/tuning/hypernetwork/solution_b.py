import numpy as np


def fit_task(flat, inputs, targets):
    matrix = flat.reshape(inputs.shape[1], targets.shape[1])
    errors = inputs @ matrix - targets
    return np.vdot(errors, errors) / 2, (inputs.T @ errors).flatten()


def compute_hypernetwork_loss(E, G, c, X, tasks, Y):
    result = {"loss": 0.0, "dE": np.zeros(E.shape), "dG": np.zeros(G.shape), "dc": np.zeros(len(c))}
    for task in np.unique(tasks):
        rows = tasks == task
        context = np.tanh(E[task])
        task_loss, flat_grad = fit_task(G.T @ context + c, X[rows], Y[rows])
        result["loss"] += task_loss
        result["dc"] += flat_grad
        result["dG"] += np.outer(context, flat_grad)
        result["dE"][task] = (G @ flat_grad) / np.cosh(E[task]) ** 2
    return {key: value / len(tasks) for key, value in result.items()}
