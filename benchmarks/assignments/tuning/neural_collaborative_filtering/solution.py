import numpy as np


def compute_click_loss(P, Q, W, v, users, items, clicks):
    m = len(users)
    k = P.shape[1]
    user_onehot = np.eye(len(P))[users]
    item_onehot = np.eye(len(Q))[items]
    user_emb = user_onehot @ P
    item_emb = item_onehot @ Q
    W_user, W_item = W[:k], W[k:]
    v_gmf, v_mlp = v[:k], v[k:]
    z1 = user_emb @ W_user + item_emb @ W_item
    a1 = z1 * (z1 > 0)
    y_hat = 1 / (1 + np.exp(-((user_emb * item_emb) @ v_gmf + a1 @ v_mlp)))
    loss = -np.sum(clicks * np.log(y_hat) + (1 - clicks) * np.log(1 - y_hat)) / m

    error = (y_hat - clicks).reshape(m, 1) / m
    dv_gmf = np.sum(error * user_emb * item_emb, axis=0)
    dv_mlp = np.sum(error * a1, axis=0)
    dz1 = error * v_mlp * (z1 > 0)
    dW = np.vstack((user_emb.T @ dz1, item_emb.T @ dz1))
    duser = error * v_gmf * item_emb + dz1 @ W_user.T
    ditem = error * v_gmf * user_emb + dz1 @ W_item.T
    return loss, user_onehot.T @ duser, item_onehot.T @ ditem, dW, np.concatenate((dv_gmf, dv_mlp))
