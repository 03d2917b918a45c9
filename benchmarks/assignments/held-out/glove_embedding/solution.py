import numpy as np


def compute_weight(count, x_max):
    if count < x_max:
        return (count / x_max) ** 0.75
    return 1.0


def compute_glove_loss(U, V, b, c, rows, columns, counts, x_max):
    batch_size = len(counts)
    dU, dV = np.zeros_like(U), np.zeros_like(V)
    db, dc = np.zeros_like(b), np.zeros_like(c)
    total = 0.0
    for k in range(batch_size):
        word, context = rows[k], columns[k]
        prediction = np.dot(U[word], V[context]) + b[word] + c[context]
        diff = prediction - np.log(counts[k])
        fdiff = compute_weight(counts[k], x_max) * diff
        total += fdiff * diff
        coefficient = 2 * fdiff / batch_size
        dU[word] += coefficient * V[context]
        dV[context] += coefficient * U[word]
        db[word] += coefficient
        dc[context] += coefficient
    return total / batch_size, dU, dV, db, dc
