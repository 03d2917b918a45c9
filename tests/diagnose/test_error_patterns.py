"""What a finding says about wrong values that no mistake explains."""

import numpy as np
import pytest
from support.core import build_assignment, grade_source

from grader.diagnose.error_patterns import _describe_region


def split(X):
    return X[:6], X[6:]


SPLIT = build_assignment(split, lambda draw: {"X": draw.normal((12, 5))}, outputs=["A", "B"])
CASES = [
    ("A[:, 0] = np.sin(A[:, 0])", "wrong-region", "A is wrong only in column 0; B is right"),
    ("A[2:] = np.sin(A[2:])", "wrong-region", "A is wrong only in rows 2 to 5;"),
    ("A[1, 3:] = 0", "output-zero", "zero in row 1 of columns 3 and 4, and right elsewhere"),
    ("A[:] = 0", "output-zero", "A is zero; B is right"),
    ("A[:, -1] *= -1", "wrong-sign", "A is of the opposite sign in column 4"),
    ("A /= 12; B /= 12", "wrong-factor", "A and B are off by a factor of 1/12 (12 is the number"),
    ("A *= X.std()", "wrong-factor", "off by one factor that varies with the inputs"),
    ("A *= np.sin(A[:, :1])", "wrong-factor", "off by a separate factor in each row"),
    ("B -= 0.25", "wrong-offset", "B is too small by 0.25; A is right"),
    ("A = A.ravel('F').reshape(6, 5)", "wrong-order", "the right values in another order"),
    ("A, B = B, A", "wrong-order", "A is what B should be; B is what A should be"),
    ("A[A > 1] = 1", "unexplained", "matches no mistake"),  # the region differs between samples
]


@pytest.mark.parametrize(("line", "code", "fragment"), CASES, ids=[case[0] for case in CASES])
def test_pattern_is_described(line, code, fragment):
    source = f"def split(X):\n    A, B = X[:6].copy(), X[6:].copy()\n    {line}\n    return A, B"
    [finding] = grade_source(source, SPLIT).findings
    assert finding.code == code
    assert fragment in finding.message


def test_multiple_of_an_input_is_named():
    assignment = build_assignment(
        lambda w, x: np.sin(x), lambda draw: {"w": draw.normal(4), "x": draw.normal(4)}, name="f"
    )
    [finding] = grade_source("def f(u, x):\n    return np.sin(x) + 0.3 * u", assignment).findings
    assert "result is off by a multiple of `u`" in finding.message


def test_octave_indices_start_at_1():
    assert _describe_region(((0, 1), (0,)), (2, 3), first_index=1) == "column 1"


def test_first_wrong_example_is_found():
    def fit(w, X):
        return np.sum(X @ w), X.sum(axis=0)

    def draw_inputs(draw):
        return {"w": draw.normal(3), "X": draw.normal((7, 3))}

    assignment = build_assignment(fit, draw_inputs, outputs=["J", "dw"], gradient_of=["w"])
    source = "def fit(w, X):\n    return np.sum(X @ w), X[:4].sum(axis=0)"
    [finding] = grade_source(source, assignment).findings
    assert finding.code == "later-examples-wrong"
    assert "right for the first 4 examples alone, and wrong once one more" in finding.message
