"""`--assignment FILE`: grading by an instructor's assignment, and its validation."""

import py_compile
import shutil

import pytest
from support import (
    CORRECT_SUBMISSION,
    REPOSITORY,
    SUBMISSIONS,
    get_codes,
    get_statuses,
    needs_octave,
    run_grader,
    run_json_report,
    write_variant,
)
from support.assignment_cases import get_failed_parts, grade_on_seeds

from grader import Assignment, Draw, Function, GraderError, Part
from grader import grade as grade_file
from grader.assignments import BUILT_IN_ASSIGNMENTS
from grader.assignments.lookup import load_assignment
from grader.spec.validation import validate_parts

SOFTMAX = REPOSITORY / "examples/softmax.py"
SOLUTION = SUBMISSIONS / "softmax/vectorised.py"
FIRST_LINE = "    Z = X @ W + b"
RETURN_LINE = "    return J, X.T @ dZ + lambda_ * W, dZ.sum(axis=0)"


def write_assignment(directory, *changes):
    return write_variant(directory, *changes, original=SOFTMAX, name="exercise.py")


def write_file(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_example_is_short_matches_the_docs_and_grades_its_solution(tmp_path):
    """What an assignment prints must not corrupt the report."""
    text = SOFTMAX.read_text(encoding="utf-8")
    assert len(text.splitlines()) < 40
    assert text in (REPOSITORY / "docs/assignments.md").read_text(encoding="utf-8")
    file = write_assignment(
        tmp_path,
        (FIRST_LINE, f"    print('called')\n{FIRST_LINE}"),
        ("cost = ", "print(1)\ncost = "),
    )
    report = run_json_report(SOLUTION, "--assignment", file)
    assert (report["assignment"], report["score"], report["findings"]) == ("softmax", 100, [])


def test_wrong_gradient_fails_its_parts_and_the_gradient_check(tmp_path):
    submission = write_variant(tmp_path, ("P.mean(axis=0)", "P.sum(axis=0)"), original=SOLUTION)
    for report in grade_on_seeds(submission, SOFTMAX):
        assert get_failed_parts(report) == "gradient penalty"
        assert report.gradient_check.verdict == "wrong"


@needs_octave
def test_assignment_file_grades_octave(tmp_path):
    source = """function [J, dW, db] = softmax_cost(W, b, X, y, lambda)
      P = exp(X * W + b); P = P ./ sum(P, 2); Y = (y == 0:numel(b) - 1);
      J = -mean(log(P(Y))) + lambda / 2 * sumsq(W(:));
      dW = X' * (P - Y) / rows(X) + lambda * W; db = mean(P - Y);
    end"""
    assert (
        grade_file(write_file(tmp_path / "softmax_cost.m", source), assignment=SOFTMAX).score == 100
    )


def test_changed_sets_the_points_and_strictness_of_ex4(tmp_path):
    text = (
        "from grader.assignments import ex4\n"
        "assignment = ex4.assignment.changed(points={'backprop': 2.5}, strict=True)\n"
    )
    file = write_file(tmp_path / "reweighted.py", text)
    report = grade_file(CORRECT_SUBMISSION, assignment=file)
    assert (report.score, report.max_score) == (62.5, 62.5)
    assert (
        grade_file(write_variant(tmp_path, ("nnCostFunction", "cost")), assignment=file).score == 5
    )


def test_reference_may_take_scalars_lists_and_defaults_and_mutate_them(tmp_path):
    def evaluate_polynomial(coefficients, x, offset=1.0, scale=1.0, unused=None):
        count, value = len(coefficients), 0.0
        slopes = [scale * x**power for power in range(count)]
        while coefficients:
            value = value * x + coefficients.pop()
        return scale * value + offset, slopes

    def draw_inputs(draw):
        coefficients = draw.generator.normal(size=draw.integers(2, 6)).tolist()
        return {"scale": 3, "x": float(draw.uniform(1, 2)), "coefficients": coefficients}

    function = Function(evaluate_polynomial, ["value", "slopes"], "coefficients", name="polynomial")
    assignment = Assignment("polynomials", [Part("all", "All", 1, function, draw_inputs)])
    source = (
        "def polynomial(c, x, offset, scale):\n"
        "    slopes = tuple(scale * x**n for n in range(len(c)))\n"
        "    return offset + sum(a * b for a, b in zip(c, slopes)), slopes\n"
    )
    report = grade_file(write_file(tmp_path / "submission.py", source), assignment=assignment)
    assert (report.score, report.gradient_check.verdict) == (1, "right")


def test_results_in_a_dict_are_matched_by_key(tmp_path):
    file = write_assignment(
        tmp_path, (RETURN_LINE, "    return J, dict(dW=X.T @ dZ + lambda_ * W, db=dZ.sum(axis=0))")
    )
    changes = ("return J, dW, db", "return {'db': db, 'dW': dW, 'J': J}")
    assert (
        grade_file(write_variant(tmp_path, changes, original=SOLUTION), assignment=file).score
        == 100
    )


# The edit, a fragment of the line that the error must name, and a fragment of its cause.
INVALID_ASSIGNMENTS = {
    "syntax": (
        ("def draw_inputs(draw):", "def draw_inputs(draw)"),
        "def draw_inputs",
        "expected ':'",
    ),
    "import": (("import numpy as np", "import numpie as np"), "numpie", "ModuleNotFoundError"),
    "exit": (("cost = ", "raise SystemExit\ncost = "), "SystemExit", "raises SystemExit"),
    "no assignment": (("assignment = ", "task = "), None, "must set `assignment`"),
    "duplicate id": (
        ('Part("penalty"', 'Part("cost"'),
        "Assignment(",
        "two parts have the id 'cost'",
    ),
    "negative points": (("50,", "-5,"), "-5", "must be a number from 0 up"),
    "points as text": (("50,", "'50',"), "'50'", "must be a number from 0 up"),
    "unknown output": (('draw_inputs, ["J"]', 'draw_inputs, ["j"]'), '["j"]', "no output 'j'"),
    "builds_on": (('on="gradient"', 'on="x"'), "Assignment(", "earlier part, got 'x'"),
    "unnamed outputs": (
        ('"J", "dW", "db"], g', '"J", "dW", "db", "c"], g'),
        "def softmax",
        "3 result",
    ),
    "unknown input": (('"b": b', '"bias": b'), "def draw_inputs", "parameter 'bias'"),
    "missing input": (('"b": b, ', ""), "def draw_inputs", "lack b"),
    "input not data": (("draw.labels(3, 7)", "range(7)"), "def draw_inputs", "cannot be passed"),
    "inputs raise": (("normal(3)", "normal(3) @ 1"), "@ 1", "inputs of cost raises ValueError"),
    "inputs vary": (
        ("draw.normal(3)", "np.random.rand(3)"),
        "def draw_inputs",
        "vary for one seed",
    ),
    "raises": (("X @ W + b", "W @ X + b"), "W @ X", "softmax_cost raises ValueError"),
    "no result": ((RETURN_LINE, ""), "def softmax", "other than numbers"),
    "not finite": (("    J = ", "    J = np.nan * "), "def softmax", "NaN or infinity for J"),
    "varies": (("W + b", "W + b * np.random.rand()"), "def softmax", "other values each time"),
    "gradient": ((" + lambda_ * W", ""), "def softmax", "gradient of softmax_cost fails the check"),
    "gradient_of": (('["W", "b"]', '["W", "X"]'), "def softmax", "a gradient for each of W, X"),
}


@pytest.mark.parametrize(
    ("change", "line_fragment", "cause"), INVALID_ASSIGNMENTS.values(), ids=INVALID_ASSIGNMENTS
)
def test_invalid_assignment_is_rejected_with_its_cause_and_line(
    change, line_fragment, cause, tmp_path
):
    file = write_assignment(tmp_path, change)
    with pytest.raises(GraderError) as exception_info:
        load_assignment(file)
    lines = enumerate(file.read_text(encoding="utf-8").splitlines(), start=1)
    location = str(file)
    if line_fragment:
        location += f", line {next(number for number, text in lines if line_fragment in text)}"
    assert f"({location}): " in str(exception_info.value)
    assert cause in str(exception_info.value)


def test_reference_that_raises_for_one_seed_exits_with_status_2(tmp_path):
    file = write_assignment(
        tmp_path,
        (FIRST_LINE, f"    assert lambda_ < 1\n{FIRST_LINE}"),
        ("0.3", "0.3 + (draw.seed == 2**48 + 7)"),
    )
    assert grade_file(SOLUTION, assignment=file, seed=3).score == 100
    result = run_grader("run", SOLUTION, "--assignment", file, "--seed", 7, "--format", "json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "line 10" in result.stderr


@pytest.fixture
def shared_directory(tmp_path):
    """Return a directory with an assignment, and its reference in `answers.py` and its bytecode."""
    shutil.copy(SOLUTION, tmp_path / "answers.py")
    py_compile.compile(tmp_path / "answers.py")
    lazy_call = "    import answers\n    return answers.softmax_cost(W, b, X, y, lambda_)\n"
    write_assignment(tmp_path, (FIRST_LINE, lazy_call + FIRST_LINE))
    return tmp_path


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("from exercise import softmax_cost as f; return f(W, b, X, y, lambda_)", "missing-module"),
        ("from answers import softmax_cost as f; return f(W, b, X, y, lambda_)", "missing-module"),
        ("open({exercise!r}).read()", "blocked"),
        ("open({cache!r}, 'rb').read()", "blocked"),
    ],
)
def test_submission_cannot_read_an_assignment_in_its_directory(body, code, shared_directory):
    (cache,) = shared_directory.glob("__pycache__/*.pyc")
    body = body.format(exercise=str(shared_directory / "exercise.py"), cache=str(cache))
    write_file(
        shared_directory / "submission.py", f"def softmax_cost(W, b, X, y, lambda_):\n    {body}\n"
    )
    report = grade_file(shared_directory, assignment=shared_directory / "exercise.py")
    if code == "blocked" and "files" not in report.protections:
        pytest.skip("this system cannot confine files")
    assert (report.score, [finding.code for finding in report.findings]) == (0, [code])


def test_library_cannot_import_a_sibling_file_of_the_assignment(tmp_path):
    write_file(tmp_path / "optional.py", "raise SystemExit")
    file = write_assignment(
        tmp_path, ("cost = ", "import pkgutil\npkgutil.resolve_name('optional')\ncost = ")
    )
    with pytest.raises(GraderError, match="No module named 'optional'"):
        load_assignment(file)


def test_file_is_reloaded_only_when_it_or_its_helper_changes(tmp_path):
    helper = write_file(tmp_path / "marks.py", "COST = 30")
    file = write_assignment(tmp_path, ("cost = ", "import marks\ncost = "), ("30,", "marks.COST,"))
    first = load_assignment(file)
    assert first.files == (file, helper)
    assert load_assignment(str(file)).assignment is first.assignment
    write_file(helper, "COST = 40")
    assert load_assignment(file).assignment.max_score == 110


def test_draw_returns_integers_within_the_bounds():
    assert set(Draw(0).integers(-1, 2, 100)) == {-1, 0, 1}
    assert type(Draw(0).integers(0, 5)) is int


@pytest.mark.parametrize("name", BUILT_IN_ASSIGNMENTS)
def test_built_in_assignment_passes_validation(name):
    assignment = load_assignment(name).assignment
    validate_parts(assignment.parts)
    assert assignment.max_score == 100


@pytest.mark.parametrize("name", ["deep", "squared-error"])
@pytest.mark.parametrize("pattern", ["*.py.txt", pytest.param("*.m", marks=needs_octave)])
def test_every_part_of_a_starter_is_missing(grade, name, pattern, tmp_path):
    for file in load_assignment(name).assignment.starters.glob(pattern):
        shutil.copy(file, tmp_path / file.name.removesuffix(".txt"))
    report = grade(tmp_path, assignment=name)
    assert (get_statuses(report), {*get_codes(report)}) == (["missing"] * 6, {"not-written"})
