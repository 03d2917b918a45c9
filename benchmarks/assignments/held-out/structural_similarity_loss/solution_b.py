import numpy as np
from scipy.special import expit


def compute_ssim_loss(W, b, Z, Y, c1, c2):
    N, P = Y.shape
    img = expit(Z.dot(W) + b)
    Ex, Ey = img.sum(axis=1) / P, Y.sum(axis=1) / P
    Exx = (img * img).sum(axis=1) / P
    Eyy = (Y * Y).sum(axis=1) / P
    Exy = (img * Y).sum(axis=1) / P
    top1 = 2 * Ex * Ey + c1
    top2 = 2 * (Exy - Ex * Ey) + c2
    bottom1 = Ex**2 + Ey**2 + c1
    bottom2 = Exx - Ex**2 + Eyy - Ey**2 + c2
    bottom = bottom1 * bottom2
    ssim = top1 * top2 / bottom

    dExy = 2 * top1 / bottom
    dExx = -ssim / bottom2
    dEx = 2 * Ey * (top2 - top1) / bottom - 2 * Ex * ssim * (1 / bottom1 - 1 / bottom2)
    dimg = -(dEx[:, None] + 2 * img * dExx[:, None] + Y * dExy[:, None]) / (N * P)
    delta = dimg * (img - img**2)
    dW = Z.T.dot(delta)
    db = delta.sum(axis=0)
    return np.mean(1 - ssim), dW, db
