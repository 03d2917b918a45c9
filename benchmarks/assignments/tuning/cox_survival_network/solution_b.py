import numpy as np


def score_subject(W, beta, x):
    """Return the risk of subject x and its derivatives with respect to W and beta."""
    a = np.tanh(np.dot(x, W))
    return {"risk": np.dot(a, beta), "W": np.outer(x, beta * (1 - a) * (1 + a)), "beta": a}


def compute_cox_loss(W, beta, X, times, events, l2):
    subjects = [score_subject(W, beta, x) for x in X]
    failures = [i for i in range(len(X)) if events[i] == 1]
    nll = 0.0
    grad = {"W": np.zeros_like(W), "beta": np.zeros_like(beta)}
    for i in failures:
        at_risk = [subjects[j] for j in range(len(X)) if times[j] >= times[i]]
        denominator = sum(np.exp(other["risk"]) for other in at_risk)
        nll -= np.log(np.exp(subjects[i]["risk"]) / denominator)
        for name in grad:
            grad[name] -= subjects[i][name]
            for other in at_risk:
                probability = np.exp(other["risk"]) / denominator
                grad[name] += probability * other[name]
    d = len(failures)
    penalty = l2 * np.linalg.norm(W) ** 2
    return nll / d + penalty, grad["W"] / d + 2 * l2 * W, grad["beta"] / d
