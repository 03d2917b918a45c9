import numpy as np


def softmax(v):
    e = np.exp(v - v.max())
    return e / e.sum()


def relu(v):
    return v * (v > 0)


def network_loss(W1, b1, W2, b2, X, y, reg):
    n = len(y)
    total = 0.0
    gW1, gb1 = np.zeros_like(W1), np.zeros_like(b1)
    gW2, gb2 = np.zeros_like(W2), np.zeros_like(b2)
    for i in range(n):
        pre = W1.T @ X[i] + b1
        act = relu(pre)
        p = softmax(W2.T @ act + b2)
        total -= np.log(p[y[i]])
        target = np.zeros(len(p))
        target[y[i]] = 1
        err2 = p - target
        err1 = (W2 @ err2) * (pre > 0)
        gW2 += np.outer(act, err2)
        gb2 += err2
        gW1 += np.outer(X[i], err1)
        gb1 += err1
    penalty = (np.square(W1).sum() + np.square(W2).sum()) * reg / 2
    gW1 = gW1 / n + reg * W1
    gW2 = gW2 / n + reg * W2
    return total / n + penalty, gW1, gb1 / n, gW2, gb2 / n
