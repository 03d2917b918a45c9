import numpy as np
from scipy.special import expit


def compute_response_loss(ability, slope, difficulty, guess_logit, responses, mask):
    logits = np.outer(ability, slope) - slope * difficulty
    # An incorrect response requires both the solution and the guess to fail.
    p_wrong = expit(-logits) * expit(-guess_logit)
    correct = mask * responses
    incorrect = mask - correct
    log_likelihood = (correct * np.log1p(-p_wrong) + incorrect * np.log(p_wrong)).sum()
    log_prior = -0.5 * (ability * ability).sum()

    weight = incorrect - correct * p_wrong / (1 - p_wrong)
    dlogits = weight * expit(logits)
    item_totals = dlogits.sum(axis=0)
    dability = ability + (dlogits * slope).sum(axis=1)
    dslope = ability @ dlogits - difficulty * item_totals
    ddifficulty = -item_totals * slope
    dguess = weight.sum(axis=0) * expit(guess_logit)
    return -(log_likelihood + log_prior), dability, dslope, ddifficulty, dguess
