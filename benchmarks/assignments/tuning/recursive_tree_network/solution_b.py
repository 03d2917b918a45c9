import numpy as np


def compute_tree_loss(E, W, b, U, words, children, labels):
    W_left, W_right = np.vsplit(W, 2)
    g_left, g_right = np.zeros(W_left.shape), np.zeros(W_right.shape)
    g_E, g_b, g_U = np.zeros(E.shape), np.zeros(b.shape), np.zeros(U.shape)

    def build_subtree(index):
        if index < len(words):
            return {"word": words[index], "h": E[words[index]], "loss": 0.0}
        k = index - len(words)
        left, right = build_subtree(children[k][0]), build_subtree(children[k][1])
        h = np.tanh(left["h"].dot(W_left) + right["h"].dot(W_right) + b)
        logits = h.dot(U)
        log_partition = np.log(np.exp(logits).sum())
        error = np.exp(logits - log_partition)
        error[labels[k]] -= 1
        loss = left["loss"] + right["loss"] + log_partition - logits[labels[k]]
        return {"left": left, "right": right, "h": h, "error": error, "loss": loss}

    root = build_subtree(len(words) + len(children) - 1)
    stack = [(root, np.zeros(len(b)))]
    while stack:
        node, upstream = stack.pop()
        if "word" in node:
            g_E[node["word"]] += upstream
            continue
        g_U += np.outer(node["h"], node["error"])
        delta = upstream + U.dot(node["error"])
        delta *= 1 - np.square(node["h"])
        g_b += delta
        g_left += np.outer(node["left"]["h"], delta)
        g_right += np.outer(node["right"]["h"], delta)
        stack.append((node["left"], W_left.dot(delta)))
        stack.append((node["right"], W_right.dot(delta)))
    return root["loss"], g_E, np.vstack((g_left, g_right)), g_b, g_U
