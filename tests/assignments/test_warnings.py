"""Code that is right only on some inputs gets a warning, and state between calls loses marks."""

import pytest
from support import SUBMISSIONS, get_codes, needs_octave, write_variant
from support.conventions import HARDCODE_EXAMPLE_COUNT, HARDCODE_LAYER_SIZES

GRADIENT = "np.concatenate([grad1.ravel(), grad2.ravel()])"
ACCUMULATE = "    grad2 = d3.T @ a2 / m", "    total[:] += d3.T @ a2\n    grad2 = total / m"
DEFINITION = "def nnCostFunction("


@pytest.mark.parametrize(
    ("old", "new", "code", "source"),
    [
        (
            "    return J,",
            "    grad1 = grad1 / max(1, np.linalg.norm(grad1) / 5)\n    return J,",
            "needs-small-values",
            "grad1 = grad1 / max(",
        ),
        (GRADIENT, f"{GRADIENT}.clip(-10, 10)", "needs-small-values", "clip(-10, 10)"),
        ("np.eye(num_labels)", "np.eye(num_labels, dtype=y.dtype)", "dtype-dependent", "-Y *"),
        ("Theta2)[:, 1:]", "Theta2)[:, 1:m]", "size-dependent", "[:, 1:m]"),
        ("m = X.shape[0]", "m = max(X.shape)", "size-dependent", "m"),
        (
            "    return g * (1 - g)",
            "    out = np.empty_like(z)\n    out[...] = g * (1 - g)\n    return out",
            "dtype-dependent",
            "empty_like",
        ),
        (
            "    g = sigmoid(z)",
            "    g = 0 if isinstance(z, int) else sigmoid(z)",
            "dtype-dependent",
            "",
        ),
    ],
)
def test_assumption_is_a_warning_unless_strict(old, new, code, source, grade, tmp_path):
    path = write_variant(tmp_path, (old, new))
    report = grade(path)
    assert (report["score"], get_codes(report, "warning")) == (100, [code])
    assert source in report["findings"][0]["source"]
    assert grade(path, strict=True)["score"] < 100


def test_sigmoid_gradient_for_arrays_only_gets_no_warning(grade, tmp_path):
    path = write_variant(tmp_path, ("g = sigmoid(z)", "g = np.zeros(z.shape) + sigmoid(z)"))
    assert grade(path, strict=True)["findings"] == []


@needs_octave
def test_octave_gets_no_integer_types(grade):
    report = grade(SUBMISSIONS / "octave")
    assert (report["score"], report["findings"]) == (100, [])


def test_global_accumulator_loses_the_gradient_parts(grade, tmp_path):
    state = (
        "num_labels, hidden_layer_size = 10, 25\n"
        f"total = np.zeros((num_labels, hidden_layer_size + 1))\n\n\n{DEFINITION}"
    )
    report = grade(write_variant(tmp_path, ACCUMULATE, (DEFINITION, state)))
    assert (report["score"], get_codes(report)) == (50, ["not-deterministic"])
    assert report["findings"][0]["source"] == "total[:] += d3.T @ a2"


@pytest.mark.parametrize(
    "hardcoding",
    [[], [HARDCODE_LAYER_SIZES], [HARDCODE_EXAMPLE_COUNT]],
    ids=["any size", "course's layers", "5,000 examples"],
)
def test_state_that_only_equal_arguments_reveal_loses_the_parts(hardcoding, grade, tmp_path):
    counting = (
        "    key = nn_params.tobytes(), len(X), lambda_\n"
        "    calls[key] += 1\n"
        "    grad2 = calls[key] * d3.T @ a2 / m"
    )
    state = f"import collections\n\ncalls = collections.Counter()\n\n\n{DEFINITION}"
    changes = (ACCUMULATE[0], counting), (DEFINITION, state)
    report = grade(write_variant(tmp_path, *hardcoding, *changes))
    assert (report["score"], get_codes(report)) == (50, ["not-deterministic"])
    assert report["findings"][0]["source"] == "calls[key] += 1"
