"""The skip-gram loss with negative sampling, for one centre word."""

import numpy as np

from grader import Assignment, Function, Part


def sampled_loss(centre, positive, negatives):
    vectors = np.vstack([positive, -negatives])
    scores = vectors @ centre
    slopes = -1 / (1 + np.exp(scores))
    loss = np.log1p(np.exp(-scores)).sum()
    return loss, slopes @ vectors, slopes[0] * centre, -np.outer(slopes[1:], centre)


def draw_inputs(draw):
    return {"centre": draw.normal(4), "positive": draw.normal(4), "negatives": draw.normal((6, 4))}


function = Function(sampled_loss, ["loss", "dcentre", "dpositive", "dnegatives"])
assignment = Assignment("skipgram", [Part("loss", "Loss", 100, function, draw_inputs)])
