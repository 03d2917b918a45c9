import numpy as np


def apply_dense(inputs, weights, bias):
    return inputs @ weights + bias


def backpropagate_dense(dout, inputs, weights):
    dinputs = dout @ weights.T
    dweights = inputs.T @ dout
    dbias = dout.sum(axis=0)
    return dinputs, dweights, dbias


def compute_squared_error(predictions, targets):
    batch_size = targets.shape[0]
    error = predictions - targets
    return 0.5 * (error**2).sum() / batch_size, error / batch_size


def compute_loss(W1, b1, W2, b2, X, Y):
    preactivation = apply_dense(X, W1, b1)
    hidden = np.tanh(preactivation)
    out = apply_dense(hidden, W2, b2) + X
    loss, dout = compute_squared_error(out, Y)

    dhidden, dW2, db2 = backpropagate_dense(dout, hidden, W2)
    dpreactivation = dhidden / np.cosh(preactivation) ** 2
    dX, dW1, db1 = backpropagate_dense(dpreactivation, X, W1)
    dX += dout  # Gradient through the skip connection
    return loss, dW1, db1, dW2, db2, dX
