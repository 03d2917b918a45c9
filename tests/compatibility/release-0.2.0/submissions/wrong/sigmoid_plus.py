"""Wrong for assignments/landmarks.py: 1 + g in place of 1 - g."""

import numpy as np


def sigmoidGradient(z):
    g = 1 / (1 + np.exp(-z))
    complement = 1 + g
    return g * complement
