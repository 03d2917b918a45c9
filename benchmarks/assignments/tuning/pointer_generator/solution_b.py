import numpy as np


def compute_copy_loss(Wv, Wa, u, states, memory, source, targets):
    T = len(states)
    result = {"loss": 0.0, "dWv": np.zeros(Wv.shape), "dWa": np.zeros(Wa.shape)}
    result["du"] = np.zeros(u.shape)
    for s, word in zip(states, targets, strict=True):
        vocabulary = np.exp(s.dot(Wv))
        vocabulary /= vocabulary.sum()
        query = s.dot(Wa)
        weights = np.exp(memory.dot(query))
        weights /= weights.sum()
        switch = 1 / (1 + np.exp(-s.dot(u)))
        matches = [j for j in range(len(source)) if source[j] == word]
        likelihood = switch * vocabulary[word]
        for j in matches:
            likelihood += (1 - switch) * weights[j]
        result["loss"] -= np.log(likelihood) / T

        # Each component's gradient is weighted by its posterior probability.
        posterior = switch * vocabulary[word] / likelihood
        result["du"] += (switch - posterior) * s / T
        error = vocabulary.copy()
        error[word] -= 1
        result["dWv"] += posterior * np.outer(s, error) / T
        context = weights.dot(memory)
        for j in matches:
            copy_posterior = (1 - switch) * weights[j] / likelihood
            result["dWa"] += copy_posterior * np.outer(s, context - memory[j]) / T
    return result["loss"], result["dWv"], result["dWa"], result["du"]
