import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def sampled_loss(centre, positive, negatives):
    p = sigmoid(np.dot(positive, centre))
    loss = -np.log(p)
    dcentre = (p - 1) * positive
    dpositive = (p - 1) * centre
    dnegatives = np.zeros(negatives.shape)
    for k in range(len(negatives)):
        score = np.dot(negatives[k], centre)
        q = sigmoid(-score)
        loss -= np.log(q)
        weight = 1 - q
        dcentre += weight * negatives[k]
        dnegatives[k] = weight * centre
    return loss, dcentre, dpositive, dnegatives
