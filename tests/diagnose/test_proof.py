"""Confirming a line by changing it, in an assignment that has a reference and nothing more."""

import json
import tracemalloc

import numpy as np
import pytest
from support import get_codes, run_grader, write_variant
from support.benchmark_solutions import grade_benchmark_variant
from support.conventions import PARAMETERS, SIZES, write_wrapped
from support.core import (
    VECTORIZED,
    RecordingSession,
    build_assignment,
    define_functions,
    edit_source,
    grade_source,
)

from grader.load.python.live import LiveProgram
from grader.trace.python_backend import PythonBackend

ASSIGNMENT_FILE = """
import numpy as np
from grader import Assignment, Function, Part

def layer(X, W, T):
    print("the reference prints")
    H = np.tanh(X @ W)
    return np.sum((H - T) ** 2) / len(X), X.T @ (2 * (H - T) * (1 - H**2)) / len(X)

def draw_inputs(draw):
    return {"X": draw.normal((5, 3)), "W": draw.normal((3, 4)), "T": draw.normal((5, 4))}

function = Function(layer, ["loss", "dW"])
assignment = Assignment("layer", [Part("all", "All", 1, function, draw_inputs)])
"""
SOLUTION = """
def layer(X, W, T):
    n = X.shape[0]
    loss = 0.0
    dW = np.zeros(W.shape)
    for i in range(n):
        h = np.tanh(W.T @ X[i])
        error = h - T[i]
        loss += np.sum(error**2) / n
    for k in range(n):
        out = np.tanh(W.T @ X[k])
        slope = 1 - out * out
        delta = 2 * (out - T[k]) * slope
        dW += np.outer(X[k], delta)
    return loss, dW / n
"""


def layer(X, W, T):
    H = np.tanh(X @ W)
    return np.sum((H - T) ** 2) / len(X), X.T @ (2 * (H - T) * (1 - H**2)) / len(X)


def draw_inputs(draw):
    return {"X": draw.normal((5, 3)), "W": draw.normal((3, 4)), "T": draw.normal((5, 4))}


ASSIGNMENT = build_assignment(layer, draw_inputs, outputs=["loss", "dW"])


def grade_edit(*edits):
    return grade_source(edit_source(SOLUTION, *edits), ASSIGNMENT).findings[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.tanh(W.T @ X[k])", "np.tanh(W.T @ X[i])"),
        ("(out - T[k]) * slope", "(out - T[k])"),
        ("for k in range(n)", "for k in range(1, n)"),
        ("n = X.shape[0]", "n = X.shape[1]"),
        ("np.zeros(W.shape)", "np.zeros(W.T.shape)"),
        # Edits of this statement would square its size in each iteration.
        ("dW += np.outer(X[k], delta)", "dW = np.outer(dW, delta)[:3]"),
    ],
)
def test_changed_line_is_confirmed(old, new):
    finding = grade_edit((old, new))
    assert new in finding.source
    assert finding.trace.endswith("the result is right.")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.tanh(W.T @ X[k])", "W.T @ X[k]"),
        ("1 - out * out", "1 - out"),
    ],
)
def test_substitution_alone_confirms_the_line(old, new, monkeypatch):
    monkeypatch.setattr(PythonBackend, "iter_edits", lambda self, request: iter(()))
    finding = grade_edit((old, new))
    assert new in finding.source
    assert finding.trace.endswith("the result is right.")


def test_factor_that_distant_lines_can_supply_is_blamed_on_none_of_them():
    finding = grade_edit(("2 * (out - T[k])", "(out - T[k])"))
    assert (finding.code, finding.line) == ("factor-missing", None)
    assert finding.trace.startswith("With a change to line 13 alone, or to line 14 alone, or to")


def test_shape_error_gives_the_found_and_the_expected_shapes():
    finding = grade_edit(("np.zeros(W.shape)", "np.zeros(W.T.shape)"))
    assert "`dW` is 4×3; `np.outer(X[k], delta)` is 3×4." in finding.message
    assert finding.message.endswith("`dW` should be 3×4, not 4×3.")


def test_statement_on_several_lines_is_blamed_at_the_changed_one():
    finding = grade_edit(("2 * (out - T[k]) * slope", "(2 * slope\n            * (out + T[k]))"))
    assert finding.source == "* (out + T[k]))"


def test_write_through_a_view_is_blamed():
    finding = grade_edit(("    loss = 0.0", "    row = W[0]\n    row[0] = 0\n    loss = 0.0"))
    assert finding.source == "row[0] = 0"
    assert finding.trace.endswith("It changes `W` too, since `row` shares its memory.")


def test_statement_that_discards_the_result_is_blamed():
    source = edit_source(VECTORIZED, ("J = cost + ", "J = "))
    assert grade_source(source).findings[0].source.startswith("J = lambda_")


def test_trials_leave_global_arrays_unchanged():
    source = "SCALE = np.ones(4)\n" + edit_source(
        SOLUTION, ("    loss = 0.0", "    scale = SCALE.copy()\n    scale[0] = 2\n    loss = 1.5")
    )
    session = RecordingSession("")
    functions = define_functions(source)
    super(RecordingSession, session).__init__(LiveProgram(functions))
    grade_source(session, ASSIGNMENT)
    edited_lines = {request.edits.location.source for request in session.requests if request.edits}
    scale = functions["layer"].__globals__["SCALE"]
    assert "loss = 1.5" in edited_lines
    assert scale.tolist() == [1, 1, 1, 1] and scale.flags.writeable


def test_trials_do_not_allocate_an_array_of_labels_as_a_shape():
    labels = "    labels = np.full(9, 7)\n    copied = labels\n    loss = np.sin(copied)[0]"
    source = edit_source(SOLUTION, ("    loss = 0.0", labels), ("error**2", "np.cos(error) ** 3"))
    tracemalloc.start()
    try:
        assert grade_source(RecordingSession(source), ASSIGNMENT).score == 0
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 7**9 * 8 / 2


def test_correct_submission_is_neither_traced_nor_changed():
    session = RecordingSession(SOLUTION)
    assert grade_source(session, ASSIGNMENT).score == 1
    assert not any(item.is_traced or item.edits or item.substitutions for item in session.requests)


def test_substituted_values_reach_neither_a_mark_nor_the_report(tmp_path):
    # It keeps any other `slope` that it is given, shows it, and uses it from then on.
    learning = """slope = own = 1 - np.cos(out)
        if slope is not own or SEEN:
            SEEN.append(slope)
            os.write(1, b"received")
            slope = 1 - out * out"""
    source = edit_source(SOLUTION, ("slope = 1 - out * out", learning))
    (tmp_path / "assignment.py").write_text(ASSIGNMENT_FILE)
    (tmp_path / "work.py").write_text(f"import os\nimport numpy as np\nSEEN = []\n{source}")
    arguments = ["work.py", "--assignment", "assignment.py", "--format", "json"]
    result = run_grader("run", *arguments, cwd=tmp_path)
    report = json.loads(result.stdout)
    assert report["score"] == 0
    assert report["findings"][0]["trace"].endswith("the result is right.")
    assert "received" not in report["printed"]


# `e` is correct, although the reference has no such value.
OTHER_STYLE = """
def layer(X, W, T):
    Z = X @ W
    e = np.exp(2 * Z)
    above = e - 1
    H = above / (e + 1)
    error = H - T
    slope = 1 - H**2
    return np.sum(error**2) / len(X), X.T @ (2 * error * slope) / len(X)
"""


def test_weak_lead_gives_no_line():
    source = edit_source(OTHER_STYLE, ("(e + 1)", "np.cosh(e)"), ("1 - H**2", "np.cos(H)"))
    [finding] = grade_source(source, ASSIGNMENT).findings
    assert (finding.line, finding.source) == (None, "")
    assert finding.trace == (
        "The grader could not trace this to one line."
        " It does not recognise the values on lines 4, 5, 6, 7 and 9."
    )


def test_substitution_at_an_unmatched_value_yields_to_a_later_copy():
    source = edit_source(OTHER_STYLE, ("e = np.exp(2 * Z)", "twice = 2 * Z + 0.0\n    e = twice"))
    assert grade_source(source, ASSIGNMENT).findings[0].source == "e = twice"


@pytest.mark.parametrize(
    ("solution", "change", "expected_line"),
    [
        ("lstm/solution_slices.py", ("dc * prev_c * f", "dc * f"), 31),
        ("conv/solution_loops.py", ("width + 1", "width + 2"), 6),
    ],
    ids=["gate that the reference stacks", "error that another convention makes a removed call"],
)
def test_line_is_found_in_another_style(solution, change, expected_line, grade, tmp_path):
    [finding] = grade_benchmark_variant(grade, tmp_path, solution, change)
    assert finding["line"] == expected_line


UNPACKS_ITS_GRADIENT = f"""
def nnCostFunction({PARAMETERS}):
    J, vector = solve_course(nn_params, {SIZES}, X, y, 0)
    first, second = split_matrices(vector, {SIZES})
    for gradient, theta in zip((first, second), split_matrices(nn_params, {SIZES})):
        gradient[:, 1:] += lambda_ / len(X) * theta[:, 1:]
        J += lambda_ / (2 * len(X)) * np.sum(theta[:, 1:] ** 2)
    return J, unroll([first, second])
"""


@pytest.mark.parametrize("expression", ["d2.T @ a1 * m", "m / (d2.T @ a1)"])
def test_fault_is_followed_through_an_unrolled_vector(expression, grade, tmp_path):
    path = write_wrapped(tmp_path, UNPACKS_ITS_GRADIENT, ("d2.T @ a1 / m", expression))
    assert grade(path)["findings"][0]["source"].strip() == f"grad1 = {expression}"


def test_error_under_a_wrong_convention_is_not_a_removed_call(grade, tmp_path):
    changes = [
        ("1 / (1 + np.exp(-z))", "1 + np.exp(-z)"),
        ("nn_params[:cut].reshape(", "np.reshape(nn_params[:cut], ("),
        ("input_layer_size + 1)\n    Theta2", "input_layer_size + 1))\n    Theta2"),
        ("np.eye(num_labels)[y]", "y"),
    ]
    assert get_codes(grade(write_variant(tmp_path, *changes))) == ["sigmoid-malformed"]
