import numpy as np


def compute_contrastive_loss(W_image, W_text, log_scale, images, texts):
    n = images.shape[0]
    img = images @ W_image
    txt = texts @ W_text
    img_sq = np.sum(img**2, axis=1)
    txt_sq = np.sum(txt**2, axis=1)
    lengths = np.sqrt(np.outer(img_sq, txt_sq))
    cosine = (img @ txt.T) / lengths
    tau = np.exp(-log_scale)
    exp_sim = np.exp(cosine / tau)
    p_i2t = exp_sim / exp_sim.sum(axis=1)[:, None]
    p_t2i = exp_sim / exp_sim.sum(axis=0)[None, :]
    loss = -0.5 * (np.log(np.diag(p_i2t)).mean() + np.log(np.diag(p_t2i)).mean())

    d_logits = (p_i2t + p_t2i - 2 * np.identity(n)) / (2 * n)
    d_cosine = d_logits / tau
    radial = d_cosine * cosine
    d_dots = d_cosine / lengths
    d_img = d_dots @ txt - img * (radial.sum(axis=1) / img_sq)[:, None]
    d_txt = d_dots.T @ img - txt * (radial.sum(axis=0) / txt_sq)[:, None]
    return loss, images.T @ d_img, texts.T @ d_txt, radial.sum()
