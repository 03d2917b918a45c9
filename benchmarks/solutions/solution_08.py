import numpy as np
import pandas as pd


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoidGradient(z):
    sig = sigmoid(z)
    return sig * (1 - sig)


# X already has the bias column
def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, reg):
    count = hidden_layer_size * (input_layer_size + 1)
    th1 = nn_params[0:count].reshape(hidden_layer_size, (input_layer_size + 1))
    th2 = nn_params[count:].reshape(num_labels, (hidden_layer_size + 1))
    m = X.shape[0]
    dummies = pd.get_dummies(y.ravel()).to_numpy(dtype=float)  # 5000x10

    z2 = th1.dot(X.T)  # 25x5000
    a2 = np.c_[np.ones((m, 1)), sigmoid(z2.T)]  # 5000x26
    a3 = sigmoid(th2.dot(a2.T)).T  # 5000x10

    J = 0
    for k in range(num_labels):
        J += (
            -(dummies[:, k].dot(np.log(a3[:, k])) + (1 - dummies[:, k]).dot(np.log(1 - a3[:, k])))
            / m
        )
    J = J + (reg / (2 * m)) * (np.sum(np.square(th1[:, 1:])) + np.sum(np.square(th2[:, 1:])))
    # print(J)

    err3 = a3 - dummies
    err2 = th2[:, 1:].T.dot(err3.T) * sigmoidGradient(z2)  # 25x5000
    th1_grad = err2.dot(X) / m + (reg / m) * np.insert(th1[:, 1:], 0, 0, axis=1)
    th2_grad = err3.T.dot(a2) / m + (reg / m) * np.insert(th2[:, 1:], 0, 0, axis=1)
    return (J, np.r_[th1_grad.ravel(), th2_grad.ravel()])
