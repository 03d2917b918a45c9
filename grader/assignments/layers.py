"""Layers as pairs of a forward and a backward function, in the shape of Stanford's CS231n."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grader.spec import Assignment, Draw, Function, Part, Probe, Probes

type Array = np.ndarray[Any, Any]
type Settings = dict[str, Any]
type Pass = tuple[Array, Any]  # an output and its cache

# Height, width, filter height, filter width, stride and pad. The windows cover each image exactly.
CONVOLUTION_SIZES = [(4, 4, 3, 3, 1, 1), (5, 7, 3, 3, 2, 1), (4, 5, 3, 3, 1, 0), (4, 3, 2, 3, 2, 2)]
# Height, width, window height, window width and stride.
POOLING_SIZES = [
    (4, 4, 2, 2, 2),
    (4, 6, 2, 2, 2),
    (4, 4, 2, 2, 1),
    (7, 5, 3, 3, 2),
    (5, 6, 3, 2, 2),
]


def affine_forward(x: Array, w: Array, b: Array) -> Pass:
    rows = x.reshape(len(x), -1)
    return rows @ w + b, (x, w, b)


def affine_backward(dout: Array, cache: Any) -> tuple[Array, Array, Array]:
    x, w, _ = cache
    rows = x.reshape(len(x), -1)
    return (dout @ w.T).reshape(x.shape), rows.T @ dout, dout.sum(axis=0)


def relu_forward(x: Array) -> Pass:
    return np.maximum(x, 0), x


def relu_backward(dout: Array, cache: Array) -> Array:
    return np.where(cache > 0, dout, 0.0)


def softmax_loss(x: Array, y: Array) -> tuple[float, Array]:
    exponentials = np.exp(x - x.max(axis=1, keepdims=True))
    probabilities = exponentials / exponentials.sum(axis=1, keepdims=True)
    loss = -np.sum(np.log(probabilities[np.arange(len(x)), y])) / len(x)
    return loss, (probabilities - np.eye(x.shape[1])[y]) / len(x)


def batchnorm_forward(x: Array, gamma: Array, beta: Array, bn_param: Settings) -> Pass:
    if bn_param["mode"] == "train":
        mean, variance = x.mean(axis=0), x.var(axis=0)
    else:
        mean, variance = bn_param["running_mean"], bn_param["running_var"]
    deviation = np.sqrt(variance + bn_param.get("eps", 1e-5))
    normalized = (x - mean) / deviation
    return gamma * normalized + beta, (normalized, gamma, deviation)


def batchnorm_backward(dout: Array, cache: Any) -> tuple[Array, Array, Array]:
    """Go through the mean and the variance, whose gradients most solutions compute."""
    normalized, gamma, deviation = cache
    count, centered = len(dout), normalized * deviation
    dnormalized = dout * gamma
    dvariance = -0.5 * np.sum(dnormalized * centered, axis=0) / deviation**3
    dcentered = dnormalized / deviation + 2 * centered * dvariance / count
    dmean = -np.sum(dcentered, axis=0)
    return dcentered + dmean / count, np.sum(dout * normalized, axis=0), dout.sum(axis=0)


def _count_windows(x: Array, height: int, width: int, stride: int) -> tuple[int, int]:
    return (x.shape[2] - height) // stride + 1, (x.shape[3] - width) // stride + 1


def _iter_windows(x: Array, height: int, width: int, stride: int) -> Iterator[tuple[int, int, Any]]:
    """Yield each output row and column, and the index of its window in `x`."""
    for i, j in np.ndindex(_count_windows(x, height, width, stride)):
        top, left = i * stride, j * stride
        yield i, j, np.s_[:, :, top : top + height, left : left + width]


def _pad_images(x: Array, pad: int) -> Array:
    return np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])


def conv_forward_naive(x: Array, w: Array, b: Array, conv_param: Settings) -> Pass:
    padded = _pad_images(x, conv_param["pad"])
    window_size = w.shape[2], w.shape[3], conv_param["stride"]
    out = np.zeros((len(x), len(w), *_count_windows(padded, *window_size)))
    for i, j, window in _iter_windows(padded, *window_size):
        out[:, :, i, j] = padded[window].reshape(len(x), -1) @ w.reshape(len(w), -1).T
    return out + b[:, None, None], (x, w, b, conv_param)


def conv_backward_naive(dout: Array, cache: Any) -> tuple[Array, Array, Array]:
    x, w, _, conv_param = cache
    pad = conv_param["pad"]
    padded = _pad_images(x, pad)
    dpadded, dw = np.zeros_like(padded), np.zeros_like(w)
    for i, j, window in _iter_windows(padded, w.shape[2], w.shape[3], conv_param["stride"]):
        dpadded[window] += np.einsum("nf,fchw->nchw", dout[:, :, i, j], w)
        dw += np.einsum("nf,nchw->fchw", dout[:, :, i, j], padded[window])
    dx = dpadded[:, :, pad : pad + x.shape[2], pad : pad + x.shape[3]]
    return dx, dw, dout.sum(axis=(0, 2, 3))


def _get_window_size(pool_param: Settings) -> tuple[int, int, int]:
    return pool_param["pool_height"], pool_param["pool_width"], pool_param["stride"]


def max_pool_forward_naive(x: Array, pool_param: Settings) -> Pass:
    window_size = _get_window_size(pool_param)
    out = np.zeros((*x.shape[:2], *_count_windows(x, *window_size)))
    for i, j, window in _iter_windows(x, *window_size):
        out[:, :, i, j] = x[window].max(axis=(2, 3))
    return out, (x, pool_param)


def max_pool_backward_naive(dout: Array, cache: Any) -> Array:
    x, pool_param = cache
    dx: Array = np.zeros_like(x)
    for i, j, window in _iter_windows(x, *_get_window_size(pool_param)):
        is_maximum = x[window] == x[window].max(axis=(2, 3), keepdims=True)
        dx[window] += is_maximum * dout[:, :, i, j, None, None]
    return dx


def _draw_affine_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            {"x": draw.normal(shape), "w": draw.normal((size, 5)), "b": draw.normal(5)},
            f"x of shape {shape}",
        )
        for shape, size in [((4, 2, 3), 6), ((3, 7), 7), ((2, 3, 1, 4), 12)]
    ]


def _draw_relu_probes(draw: Draw) -> list[Probe]:
    return [
        Probe({"x": draw.signed(0.01, 3, shape)}, f"x of shape {shape}")
        for shape in [(4, 5), (2, 3, 4, 2)]
    ]


def _draw_softmax_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            {"x": draw.normal((count, class_count)), "y": draw.labels(class_count, count)},
            f"{count} examples of {class_count} classes",
        )
        for count, class_count in [(7, 4), (3, 5)]
    ]


def _draw_batchnorm_inputs(draw: Draw, count: int, size: int, bn_param: Settings) -> Settings:
    x = draw.normal((count, size)) * draw.uniform(2, 4, size) + draw.signed(1, 3, size)
    gamma, beta = draw.signed(0.5, 2, size), draw.normal(size)
    return {"x": x, "gamma": gamma, "beta": beta, "bn_param": bn_param}


def _draw_training_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            _draw_batchnorm_inputs(draw, count, size, {"mode": "train"}),
            f"a {count}×{size} batch in train mode",
        )
        for count, size in [(7, 4), (5, 6)]
    ]


def _draw_batchnorm_probes(draw: Draw) -> list[Probe]:
    statistics = {"running_mean": draw.normal(4), "running_var": draw.uniform(2, 5, 4)}
    inputs = _draw_batchnorm_inputs(draw, 7, 4, {"mode": "test", **statistics})
    return [*_draw_training_probes(draw), Probe(inputs, "a 7×4 batch in test mode")]


def _draw_convolution_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            {
                "x": draw.normal((2, 3, height, width)),
                "w": draw.normal((4, 3, rows, columns)),
                "b": draw.normal(4),
                "conv_param": {"stride": stride, "pad": pad},
            },
            f"{height}×{width} images, {rows}×{columns} filters, stride {stride} and pad {pad}",
        )
        for height, width, rows, columns, stride, pad in CONVOLUTION_SIZES
    ]


def _draw_pooling_probes(draw: Draw) -> list[Probe]:
    return [
        Probe(
            {
                # Many windows are all negative, which shows a maximum that starts from 0.
                "x": draw.normal((2, 3, height, width)) - 0.5,
                "pool_param": {"pool_height": rows, "pool_width": columns, "stride": stride},
            },
            f"{height}×{width} images, {rows}×{columns} windows and stride {stride}",
        )
        for height, width, rows, columns, stride in POOLING_SIZES
    ]


def _build_parts(
    title: str,
    points: float,
    references: tuple[Callable[..., Any], Callable[..., Any]],
    gradient_names: list[str],
    probes: Probes,
    backward_probes: Probes | None = None,
    mutable: tuple[str, ...] = (),
) -> list[Part]:
    """Return the parts of a layer's two passes, each worth `points`."""
    forward = Function(references[0], ["out"], cache="cache", mutable=mutable, exact_shapes=True)
    backward = Function(references[1], gradient_names, forward=forward, exact_shapes=True)
    return [
        Part(forward.name, f"{title}, forward", points, forward, probes),
        Part(backward.name, f"{title}, backward", points, backward, backward_probes or probes),
    ]


_loss = Function(softmax_loss, ["loss", "dx"], gradient_of=["x"], exact_shapes=True)
assignment = Assignment(
    "layers",
    [
        *_build_parts(
            "Affine", 10, (affine_forward, affine_backward), ["dx", "dw", "db"], _draw_affine_probes
        ),
        *_build_parts("ReLU", 5, (relu_forward, relu_backward), ["dx"], _draw_relu_probes),
        Part("softmax_loss", "Softmax loss", 10, _loss, _draw_softmax_probes),
        *_build_parts(
            "Batch normalization",
            10,
            (batchnorm_forward, batchnorm_backward),
            ["dx", "dgamma", "dbeta"],
            _draw_batchnorm_probes,
            backward_probes=_draw_training_probes,
            mutable=("bn_param",),
        ),
        *_build_parts(
            "Convolution",
            10,
            (conv_forward_naive, conv_backward_naive),
            ["dx", "dw", "db"],
            _draw_convolution_probes,
        ),
        *_build_parts(
            "Max pooling",
            10,
            (max_pool_forward_naive, max_pool_backward_naive),
            ["dx"],
            _draw_pooling_probes,
        ),
    ],
    starters=Path(__file__).with_name("starters") / "layers",
)
