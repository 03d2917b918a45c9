"""The three-parameter logistic model of test responses."""

import numpy as np

from grader import Assignment, Function, Part


def compute_response_loss(ability, slope, difficulty, guess_logit, responses, mask):
    """Return loss, dability, dslope, ddifficulty and dguess_logit.

    responses and mask are binary (students, items) arrays. With c = sigmoid(guess_logit), student
    i solves item j with probability c[j] + (1 - c[j]) * sigmoid(slope[j] * (ability[i] -
    difficulty[j])). The loss is the sum of the cross-entropies where mask is 1, plus
    sum(ability**2) / 2.
    """
    gap = ability[:, None] - difficulty
    S = 1 / (1 + np.exp(-slope * gap))
    c = 1 / (1 + np.exp(-guess_logit))
    P = c + (1 - c) * S
    loss = -np.sum(mask * np.log(np.where(responses == 1, P, 1 - P))) + ability @ ability / 2
    dP = mask * (P - responses) / (P * (1 - P))
    dZ = dP * (1 - c) * S * (1 - S)
    dguess_logit = np.sum(dP * (1 - S), axis=0) * c * (1 - c)
    return loss, dZ @ slope + ability, np.sum(dZ * gap, axis=0), -slope * dZ.sum(0), dguess_logit


def draw_inputs(draw):
    return {
        "ability": draw.normal(6),
        "slope": draw.uniform(0.5, 1.8, 4),
        "difficulty": draw.normal(4),
        "guess_logit": draw.uniform(-2, -0.5, 4),
        "responses": draw.labels(2, 24).reshape(6, 4) * 1.0,
        "mask": draw.generator.permutation([1.0] * 19 + [0.0] * 5).reshape(6, 4),
    }


outputs = ["loss", "dability", "dslope", "ddifficulty", "dguess_logit"]
loss = Function(compute_response_loss, outputs, ["ability", "slope", "difficulty", "guess_logit"])
parts = [
    Part("loss", "Negative log posterior", 25, loss, draw_inputs, ["loss"]),
    Part("students", "Ability gradient", 25, loss, draw_inputs, ["dability"]),
    Part("items", "Item gradients", 30, loss, draw_inputs, ["dslope", "ddifficulty"]),
    Part("guessing", "Guessing gradient", 20, loss, draw_inputs, ["dguess_logit"]),
]
assignment = Assignment("item_response_theory", parts)
