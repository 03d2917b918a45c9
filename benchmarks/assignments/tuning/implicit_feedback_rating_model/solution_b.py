import numpy as np


def compute_rating_loss(Q, Y, user_bias, item_bias, R, reg):
    user_count, item_count = R.shape
    users, items = np.nonzero(R)
    root_counts = np.sqrt(np.bincount(users, minlength=user_count))[:, None]
    history = (R != 0).astype(float)
    profiles = history.dot(Y) / root_counts
    scores = np.sum(profiles[users] * Q[items], axis=1) + user_bias[users] + item_bias[items]
    squashed = np.tanh(scores / 2)
    residuals = 3 + 2 * squashed - R[users, items]
    mse = np.mean(residuals**2)
    loss = np.sqrt(mse) + reg * (np.sum(Q**2) + np.sum(Y**2)) / 2

    g_residuals = residuals / (len(residuals) * np.sqrt(mse))
    g_scores = g_residuals * (1 - squashed**2)
    g_user = np.bincount(users, weights=g_scores, minlength=user_count)
    g_item = np.bincount(items, weights=g_scores, minlength=item_count)
    g_Q = reg * Q
    np.add.at(g_Q, items, g_scores[:, None] * profiles[users])
    g_profiles = np.zeros_like(profiles)
    np.add.at(g_profiles, users, g_scores[:, None] * Q[items])
    g_Y = history.T.dot(g_profiles / root_counts) + reg * Y
    return loss, g_Q, g_Y, g_user, g_item
