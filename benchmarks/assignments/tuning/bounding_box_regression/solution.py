import numpy as np


def compute_box_loss(W, b, X, margins, weights):
    boxes = np.exp(np.dot(X, W) + b)
    left, top, right, bottom = boxes.T
    gt_left, gt_top, gt_right, gt_bottom = margins.T
    width, height = left + right, top + bottom
    inter_w = np.minimum(left, gt_left) + np.minimum(right, gt_right)
    inter_h = np.minimum(top, gt_top) + np.minimum(bottom, gt_bottom)
    inter = inter_w * inter_h
    total_area = width * height + (gt_left + gt_right) * (gt_top + gt_bottom)
    iou = inter / (total_area - inter)
    loss = np.average(-np.log(iou), weights=weights)

    diou = -weights / (iou * np.sum(weights))
    dinter = diou * total_area / (total_area - inter) ** 2
    dtotal = -diou * inter / (total_area - inter) ** 2
    dleft = dtotal * height + dinter * inter_h * (left < gt_left)
    dtop = dtotal * width + dinter * inter_w * (top < gt_top)
    dright = dtotal * height + dinter * inter_h * (right < gt_right)
    dbottom = dtotal * width + dinter * inter_w * (bottom < gt_bottom)
    dlogits = np.stack([dleft, dtop, dright, dbottom], axis=1) * boxes
    return loss, np.dot(X.T, dlogits), dlogits.sum(axis=0)
