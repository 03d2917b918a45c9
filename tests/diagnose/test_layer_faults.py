"""The lines of mistakes in sizes, indices, windows, loops and caches."""

from pathlib import Path

import pytest
from support import SUBMISSIONS, write_variant

from grader.assignments import l_layer

SOLUTIONS = {
    "layers": SUBMISSIONS / "layers" / "loops.py",
    "l-layer": SUBMISSIONS / "l_layer" / "vectorised.py",
}
CONVOLUTION_LOOPS = "for i in range(dout.shape[2]):\n        for j in range(dout.shape[3]):"
CONVOLUTION_WINDOW = "i * stride : i * stride + HH, j * stride : j * stride + WW"
POOLING_WINDOW = "i * stride : i * stride + height, j * stride : j * stride + width"
POOLING_SIZE = "out = np.zeros((N, C, 1 + (H - height) // stride, 1 + (W - width) // stride))"
RUNNING_STATISTICS = 'mean, var = bn_param["running_mean"], bn_param["running_var"]'
# A forward pass that raises leaves no cache of the layout that its backward pass reads.
CONVOLUTION_PARTS = ["conv_forward_naive", "conv_backward_naive"]
# Each mistake is the correct text, its replacement, and the parts that are then lost. The first
# line of the replacement is at fault. Mistakes in separate layers share one run.
CASES = {
    "sizes": [
        ("1 + (W + 2 * pad - WW)", "1 + (H + 2 * pad - WW)", ["conv_forward_naive"]),
        (
            POOLING_SIZE,
            "rows = H // height\n    columns = W // width\n"
            "    out = np.zeros((N, C, rows, columns))",
            ["max_pool_forward_naive"],
        ),
    ],
    "copied sizes": [
        ("columns = 1 + (W + 2 * pad - WW) // stride", "columns = rows", CONVOLUTION_PARTS),
        ("(x, height, width, stride)", "(x, height, height, stride)", ["max_pool_backward_naive"]),
    ],
    "windows": [
        ("out = flat.dot(w) + b", "out = flat.dot(w) - b", ["affine_forward"]),
        (RUNNING_STATISTICS, "mean, var = x.mean(0), x.var(0)", ["batchnorm_forward"]),
        (
            CONVOLUTION_WINDOW,
            "j * stride : j * stride + HH, i * stride : i * stride + WW",
            CONVOLUTION_PARTS,
        ),
        (POOLING_WINDOW, "i : i + height, j : j + width", ["max_pool_forward_naive"]),
    ],
    "cache and crop": [
        ("(scale, gamma, x_hat)", "(scale, gamma, x)", ["batchnorm_backward"]),
        ("pad : padded.shape[3] - pad]", "1 : padded.shape[3] - 1]", ["conv_backward_naive"]),
    ],
    "pad 0 and overlap": [
        ("pad : padded.shape[3] - pad]", "pad:-pad]", ["conv_backward_naive"]),
        ("columns] += mask", "columns] = mask", ["max_pool_backward_naive"]),
    ],
    "offset of the crop": [
        (
            "pad : padded.shape[2] - pad, pad : padded.shape[3] - pad]",
            ": padded.shape[2] - 2 * pad, : padded.shape[3] - 2 * pad]",
            ["conv_backward_naive"],
        ),
    ],
    "loop bounds": [
        (
            f"{CONVOLUTION_LOOPS}\n            rows, columns",
            "for i in range(padded.shape[2] - 2):\n        for j in range(9):\n"
            "            rows, columns",
            ["conv_backward_naive"],
        ),
    ],
}
BACKWARD_PARTS = ["linear_backward", "linear_activation_backward", "L_model_backward"]
L_LAYER_CASES = {
    "sign": [("(AL - Y) / (AL", "(Y - AL) / (AL", ["L_model_backward"])],
    "helper": [("dZ.dot(A.T) / dZ.shape[1]", "dZ.dot(A.T) / dZ.shape[0]", BACKWARD_PARTS)],
    "last layer": [("reversed(range(1, L + 1))", "reversed(range(2, L + 1))", BACKWARD_PARTS[2:])],
}


@pytest.mark.parametrize(
    ("name", "mistakes"),
    [
        pytest.param(name, mistakes, id=label)
        for name, cases in (("layers", CASES), ("l-layer", L_LAYER_CASES))
        for label, mistakes in cases.items()
    ],
)
def test_mistakes_lose_their_parts_and_are_on_their_lines(grade, tmp_path, name, mistakes):
    replacements = [(old, new) for old, new, _ in mistakes]
    report = grade(
        write_variant(tmp_path, *replacements, original=SOLUTIONS[name]), assignment=name
    )
    lost_parts = [part["id"] for part in report["parts"] if part["status"] != "pass"]
    assert lost_parts == [*parts for _, _, parts in mistakes]
    for (_, new), finding in zip(replacements, report["findings"], strict=True):
        assert new.partition("\n")[0] in finding["source"]


def test_forward_pass_with_the_references_cache_is_not_blamed(grade, tmp_path):
    """The slope would be right if the forward pass cached A in place of Z."""
    slope = "dA * A * (1 - A), linear_cache", "dA * Z * (1 - Z), linear_cache"
    path = write_variant(tmp_path, slope, original=Path(l_layer.__file__))
    [finding] = grade(path, assignment="l-layer")["findings"]
    assert slope[1] in finding["source"]
