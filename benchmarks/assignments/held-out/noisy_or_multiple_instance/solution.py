import numpy as np


def compute_bag_loss(w, b, leak, X, bag, y):
    num_bags = len(y)
    loss, db, dleak = 0.0, 0.0, 0.0
    dw = np.zeros_like(w)
    for k in range(num_bags):
        instances = X[bag == k]
        p = 1 / (1 + np.exp(-(instances @ w + b)))
        all_negative = np.prod(1 - p)
        bag_prob = 1 - (1 - leak) * all_negative
        if y[k] == 1:
            loss -= np.log(bag_prob)
            dprob = -1 / bag_prob
        else:
            loss -= np.log(1 - bag_prob)
            dprob = 1 / (1 - bag_prob)
        dleak += dprob * all_negative
        dp = dprob * (1 - leak) * all_negative / (1 - p)
        dscore = dp * p * (1 - p)
        dw += instances.T @ dscore
        db += dscore.sum()
    return loss / num_bags, dw / num_bags, db / num_bags, dleak / num_bags
