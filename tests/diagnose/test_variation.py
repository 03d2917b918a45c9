"""Mistakes that nobody listed are named by varying the reference."""

import inspect
from functools import partial

import numpy as np
import pytest
from support.core import build_assignment, edit_source, grade_source, list_codes

from grader.diagnose.variation import search
from grader.spec import Assignment, Function, Part


def secret_helper(secret_input):
    return 1 / (1 + np.exp(-secret_input))


def compute(U, V, X, decay):
    before = X @ U
    gate = secret_helper(before)
    mixed = gate @ V
    centered = mixed - mixed.mean(axis=0, keepdims=True)
    cost = np.sum(centered**2) / len(X) + decay * np.sum(V**2)
    total = np.zeros(3)
    for row in gate * (before > 0):
        total += row
    return cost, np.tanh(centered)[:, 1:] * before[:, :2], total


SOURCE = inspect.getsource(secret_helper) + inspect.getsource(compute)
OUTPUTS = ["cost", "scores", "total"]


def draw_inputs(draw):
    U, V, X = draw.normal((4, 3)), draw.normal((3, 3)), draw.normal((7, 4))
    return {"U": U, "V": V, "X": X, "decay": 0.3}


ASSIGNMENT = build_assignment(compute, draw_inputs, outputs=OUTPUTS)


def grade_edit(old, new, assignment=ASSIGNMENT):
    """Grade the edited reference, with other names for everything but the function."""
    source = edit_source(SOURCE, (old, new)).replace("secret", "own").replace("gate", "h")
    return grade_source(source.replace("before", "z"), assignment)


CASES = [
    ("mixed - mixed", "mixed + mixed", "wrong-sign", "sign"),
    (
        "mixed - mixed.mean(axis=0, keepdims=True)",
        "0 * mixed + mixed.mean(axis=0)",
        "term-missing",
        "should be subtracted from something",
    ),
    (" + decay * np.sum(V**2)", "", "input-ignored", "those for a value of 0"),
    ("+ decay * np", "+ np", "input-ignored", "`decay` has no effect"),
    ("+ decay", "+ decay / len(X)", "wrong-factor", "`decay` acts as if it were multiplied by 1/7"),
    ("gate @ V", "np.abs(gate @ V)", "wrong-function", "goes through the absolute value"),
    ("gate @ V", "gate @ V.T", "wrong-transpose", "on `V`"),
    (" / len(X)", "", "factor-missing", "division by 7 (the number of rows of `X`) is missing"),
    ("+ decay", "+ 3.5 * decay", "wrong-factor", "off by a factor of 3.5"),
    ("mixed.mean", "mixed.sum", "wrong-factor", "A mean of `mixed` has become a sum"),
    ("axis=0", "axis=1", "wrong-axis", "A mean of `mixed` runs along the wrong axis"),
    (
        " - mixed.mean(axis=0, keepdims=True)",
        "",
        "term-missing",
        "that depends on `U`, `V` and `X`",
    ),
    ("total += row", "total = row", "term-missing", "overwritten instead of added to"),
    ("np.tanh(centered)", "centered", "wrong-function", "tanh is not applied to `centered`"),
    ("= secret_helper(before)", "= np.tanh(before)", "wrong-function", "tanh, is applied to `z`"),
    ("before > 0", "before < 0", "wrong-operator", "A comparison is reversed"),
    ("[:, 1:]", "[:, :-1]", "wrong-slice", "the wrong end"),
    ("gate @ V", "before @ V", "wrong-variable", "`z` in place of `h`"),
    ("gate @ V", "gate @ V * before", "extra-factor", "extra factor: `z`"),
    ("gate @ V", "gate @ V + gate", "extra-term", "extra term: `h`"),
]


@pytest.mark.parametrize(("old", "new", "code", "fragment"), CASES, ids=[case[1] for case in CASES])
def test_variation_is_named_in_the_terms_of_the_submission(old, new, code, fragment):
    [finding] = grade_edit(old, new).findings
    assert finding.code == code
    assert fragment in finding.message
    assert not any(name in finding.message for name in ("secret", "gate", "before", "@", "np."))


def test_variation_that_matches_only_the_first_sample_is_not_named():
    def negate(x):
        return -x

    assignment = build_assignment(negate, lambda draw: [{"x": draw.normal(3)}])
    source = """
        seen = []
        def negate(x):
            seen.append(x[0])
            return x if x[0] == seen[0] else np.sin(x)
    """
    assert list_codes(grade_source(source, assignment)) == ["unexplained"]


def test_variation_is_not_named_if_every_sample_has_the_same_inputs():
    def square(x):
        return x**2

    assignment = build_assignment(square, lambda draw: [{"x": 3.0}])
    report = grade_source("def square(x):\n    return 6.0", assignment)
    assert "power" not in report.findings[0].message


def test_search_leaves_the_reference_and_its_constants_unchanged():
    offsets = np.arange(3.0)

    def shift(x):
        result = x * offsets
        result += np.tanh(offsets)
        return result

    assignment, code = build_assignment(shift, lambda draw: {"x": draw.normal(3)}), shift.__code__
    grade_source("def shift(x):\n    return np.sin(x)", assignment)
    assert shift.__code__ is code
    assert offsets.tolist() == [0, 1, 2]


def test_variation_that_makes_a_loop_infinite_is_stopped():
    def shrink(x, limit):
        while np.sum(x**2) > limit:
            x = x * 0.5
        return x

    assignment = build_assignment(shrink, lambda draw: {"x": draw.signed(1, 2, 3), "limit": 0.1})
    report = grade_source("def shrink(x, limit):\n    return np.sin(x)", assignment)
    assert list_codes(report) == ["unexplained"]


@pytest.mark.parametrize("limit", ["MAX_OPERATIONS", "MAX_CPU_SECONDS"])
def test_search_ends_at_its_budget(limit, monkeypatch):
    monkeypatch.setattr(search, limit, 0)
    assert list_codes(grade_edit("gate @ V", "gate @ V.T")) == ["unexplained"]


def test_reference_without_source_is_not_varied():
    namespace = {"np": np}
    exec(SOURCE, namespace)
    assignment = build_assignment(namespace["compute"], draw_inputs, outputs=OUTPUTS)
    assert list_codes(grade_edit("gate @ V", "gate @ V.T", assignment)) == ["unexplained"]


class Base:
    def scale(self, x, *, factor=2.0):
        print("scaling")
        return x * factor


class Layer(Base):
    def forward(self, x, mode):
        state = {"total": np.float64(1.5).sum()}
        state["total"] += sum(abs(entry) for entry in x)
        match mode:
            case -1:
                return -x
        return super().scale(*[np.tanh(x)], factor=state["total"]) + x[..., ::-1]


@pytest.mark.parametrize(("term", "code"), [("", "term-missing"), (" + np.sin(x)", "unexplained")])
def test_reference_may_use_any_syntax(term, code, capsys):
    assignment = build_assignment(Layer().forward, lambda draw: {"x": draw.normal(4), "mode": 0})
    source = f"def forward(x, mode):\n    return np.tanh(x) * (1.5 + np.abs(x).sum()){term}"
    assert list_codes(grade_source(source, assignment)) == [code]
    assert capsys.readouterr().out == ""


def test_partial_reference_is_varied():
    assignment = build_assignment(partial(compute), draw_inputs, outputs=OUTPUTS, name="compute")
    assert list_codes(grade_edit("gate @ V", "gate @ V.T", assignment)) == ["wrong-transpose"]


def test_later_part_follows_the_part_in_which_the_variation_was_found():
    function = Function(compute, outputs=OUTPUTS)
    parts = [Part(name, name, 1, function, draw_inputs, [name]) for name in OUTPUTS]
    report = grade_edit("axis=0", "axis=1", Assignment("test", parts))
    assert [finding.parts for finding in report.findings] == [("cost", "scores")]
    assert [part.follows for part in report.parts] == [None, "cost", None]
