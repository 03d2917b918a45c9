import numpy as np


def evaluate_kernel(u, v, lengths, signal):
    r = (u - v) / lengths
    return signal**2 * np.exp(-np.dot(r, r) / 2)


def compute_evidence_loss(log_lengths, log_signal, log_noise, X, y):
    lengths, signal, noise = np.exp(log_lengths), np.exp(log_signal), np.exp(log_noise)
    N = len(X)
    gram = np.array([[evaluate_kernel(u, v, lengths, signal) for v in X] for u in X])
    C = gram + noise**2 * np.eye(N)
    C_inv = np.linalg.inv(C)
    data_fit = y @ C_inv @ y
    complexity = np.log(np.linalg.det(2 * np.pi * C))
    loss = 0.5 * (data_fit + complexity)

    def differentiate_loss(dC):
        return 0.5 * np.trace(C_inv @ dC) - 0.5 * y @ C_inv @ dC @ C_inv @ y

    d_lengths = []
    for column, length in zip(X.T, lengths, strict=True):
        dC = gram * (column[:, None] - column) ** 2 / length**3
        d_lengths.append(differentiate_loss(dC))
    d_signal = differentiate_loss(2 * gram / signal)
    d_noise = differentiate_loss(2 * noise * np.eye(N))
    return loss, np.array(d_lengths) * lengths, d_signal * signal, d_noise * noise
