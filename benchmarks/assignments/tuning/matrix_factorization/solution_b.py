import numpy as np


def predict_rating(user_vector, item_vector, user_bias, item_bias, mu):
    return mu + user_bias + item_bias + np.dot(user_vector, item_vector)


def compute_cost(P, Q, bu, bi, R, mask, mu, reg):
    user_count, item_count = R.shape
    cost = 0.0
    dP, dQ = np.zeros_like(P), np.zeros_like(Q)
    dbu, dbi = np.zeros(user_count), np.zeros(item_count)

    for u in range(user_count):
        for i in range(item_count):
            if mask[u, i] == 0:
                continue
            error = predict_rating(P[u], Q[i], bu[u], bi[i], mu) - R[u, i]
            cost += 0.5 * error**2
            dP[u] += error * Q[i]
            dQ[i] += error * P[u]
            dbu[u] += error
            dbi[i] += error

    for parameter, gradient in [(P, dP), (Q, dQ), (bu, dbu), (bi, dbi)]:
        cost += 0.5 * reg * np.sum(parameter**2)
        gradient += reg * parameter
    return cost, dP, dQ, dbu, dbi
