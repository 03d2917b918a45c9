import numpy as np


def run_sampler_forward(image, theta, grid):
    source = grid @ theta[:, :2].T + theta[:, 2]
    corner = np.floor(source).astype(int)
    y0, x0 = corner.T
    fy, fx = (source - corner).T
    top = (1 - fx) * image[y0, x0] + fx * image[y0, x0 + 1]
    bottom = (1 - fx) * image[y0 + 1, x0] + fx * image[y0 + 1, x0 + 1]
    out = (1 - fy) * top + fy * bottom
    return out, (image, grid, y0, x0, fy, fx, top, bottom)


def run_sampler_backward(dsamples, cache):
    image, grid, y0, x0, fy, fx, top, bottom = cache
    dtop = dsamples * (1 - fy)
    dbottom = dsamples * fy
    dimage = np.zeros_like(image)
    np.add.at(dimage, (y0, x0), dtop * (1 - fx))
    np.add.at(dimage, (y0, x0 + 1), dtop * fx)
    np.add.at(dimage, (y0 + 1, x0), dbottom * (1 - fx))
    np.add.at(dimage, (y0 + 1, x0 + 1), dbottom * fx)

    dfy = dsamples * (bottom - top)
    dfx = dtop * (image[y0, x0 + 1] - image[y0, x0])
    dfx += dbottom * (image[y0 + 1, x0 + 1] - image[y0 + 1, x0])
    dsource = np.vstack([dfy, dfx])
    dtheta = np.hstack([dsource @ grid, dsource.sum(axis=1, keepdims=True)])
    return dimage, dtheta
