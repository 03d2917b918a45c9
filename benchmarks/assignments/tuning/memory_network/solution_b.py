import numpy as np


def normalize_scores(scores):
    weights = np.exp(scores - np.max(scores))
    return weights / np.sum(weights)


def compute_loss(A, B, C, W, stories, questions, y):
    grads = {
        "A": np.zeros(A.shape),
        "B": np.zeros(B.shape),
        "C": np.zeros(C.shape),
        "W": np.zeros(W.shape),
    }
    losses = []
    for i, story in enumerate(stories):
        query = B.T @ questions[i]
        keys = story @ A
        attention = normalize_scores(keys @ query)
        summary = story.T @ attention
        state = query + C.T @ summary
        error = normalize_scores(W.T @ state)
        losses.append(-np.log(error[y[i]]))
        error[y[i]] -= 1
        grads["W"] += np.outer(state, error)
        g_state = W @ error
        grads["C"] += np.outer(summary, g_state)
        jacobian = np.diag(attention) - np.outer(attention, attention)
        g_match = jacobian @ (story @ (C @ g_state))
        grads["A"] += np.outer(story.T @ g_match, query)
        grads["B"] += np.outer(questions[i], g_state + keys.T @ g_match)
    dA, dB, dC, dW = (grads[key] / len(y) for key in "ABCW")
    return np.mean(losses), dA, dB, dC, dW
