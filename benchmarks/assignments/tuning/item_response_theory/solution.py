import numpy as np


def sigmoid(t):
    return 1.0 / (1.0 + np.exp(-t))


def compute_response_loss(ability, slope, difficulty, guess_logit, responses, mask):
    nll = 0.5 * np.sum(ability**2)
    g_theta = ability.copy()
    g_a = np.zeros(len(slope))
    g_b = np.zeros(len(slope))
    g_c = np.zeros(len(slope))
    for i, j in np.argwhere(mask):
        guess = sigmoid(guess_logit[j])
        mastery = sigmoid(slope[j] * (ability[i] - difficulty[j]))
        p = mastery + guess * (1 - mastery)
        if responses[i, j] == 1:
            nll -= np.log(p)
            g_p = -1 / p
        else:
            nll -= np.log(1 - p)
            g_p = 1 / (1 - p)
        common = g_p * (1 - guess) * (1 - mastery)
        g_theta[i] += common * mastery * slope[j]
        g_a[j] += common * mastery * (ability[i] - difficulty[j])
        g_b[j] -= common * mastery * slope[j]
        g_c[j] += common * guess
    return nll, g_theta, g_a, g_b, g_c
