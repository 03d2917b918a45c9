import numpy as np


def compute_relative_error(pred, true):
    squared_error = np.sum((pred - true) ** 2, axis=1, keepdims=True)
    energy = np.sum(true**2, axis=1, keepdims=True)
    relative = np.sqrt(squared_error / energy)
    grad = (pred - true) / (relative * energy) / pred.shape[0]
    return relative.mean(), grad


def compute_operator_loss(Wb, Wt, bt, sensors, points, targets):
    coefficients = np.tanh(np.matmul(sensors, Wb))
    trunk_input = np.matmul(points, Wt) + bt
    basis = np.sin(trunk_input)
    pred = np.einsum("nk,pk->np", coefficients, basis)
    loss, dpred = compute_relative_error(pred, targets)

    dcoefficients = np.einsum("np,pk->nk", dpred, basis)
    dbasis = np.einsum("np,nk->pk", dpred, coefficients)
    dbranch_input = dcoefficients * (1 - np.square(coefficients))
    dtrunk_input = dbasis * np.cos(trunk_input)
    dWb = np.matmul(sensors.T, dbranch_input)
    dWt = np.matmul(points.T, dtrunk_input)
    return loss, dWb, dWt, dtrunk_input.sum(axis=0)
