"""Every known mistake loses its marks, in each starter and in a file with its own call."""

import json
import re

import pytest
from support import CORRECT_SUBMISSION, SUBMISSIONS, get_codes, needs_octave, write_variant
from support.deep_mistake_cases import DEEP_MISTAKE_CASES, DEEP_SUBMISSION
from support.mistake_cases import (
    LOOP_SUBMISSION,
    MISTAKE_CASES,
    MistakeCase,
    get_failed_part_numbers,
    sample_cases,
)
from support.octave_mistake_cases import OCTAVE_MISTAKE_CASES, OCTAVE_SOLUTION
from support.own_calls import (
    CALL,
    COLUMN_ORDER_CHANGES,
    FROM_ZERO,
    LOAD_DATA,
    TAKES_BIAS_COLUMN,
    TAKES_COURSE_LABELS,
    TAKES_EXAMPLES_IN_COLUMNS,
    TAKES_LABELS_FROM_ONE,
    TAKES_ONE_HOT,
    get_basis,
)

from grader.assignments import deep, ex4
from grader.learn.starters import build_starter_files

PORT_DOCSTRING = (
    '    """The neural network cost function and gradient for a two layer neural net."""\n'
)

# The mistakes that a search explains away, because some other convention suits each.
CONVENTION_MISTAKES = {
    "y - 1": [TAKES_LABELS_FROM_ONE],
    "column of labels from 1": [TAKES_COURSE_LABELS],
    "labels as targets": [TAKES_ONE_HOT],
    "no bias column": [TAKES_BIAS_COLUMN],
    "examples in columns": [TAKES_EXAMPLES_IN_COLUMNS],
    "other order": COLUMN_ORDER_CHANGES,
    "input size with the bias": [("input_layer_size + 1", "input_layer_size")],
}
DEEP_MISTAKES = {
    "y - 1": [("[y]", "[y - 1]")],
    "other order": [("inputs + 1))", "inputs + 1, order='F'))"), (".ravel()", ".ravel('F')")],
}


def get_body(source, name):
    return re.search(rf"def {name}\(.*\n((?:    .*\n|\n(?=    ))+)", source)[1]


def complete_starter(starter_source, solution):
    """Put the body of each function of `solution` after the starter's docstring."""
    source = starter_source
    for name in re.findall(r"def (\w+)", starter_source):
        body = get_body(source, name)
        docstring = re.match(r'(?s)(    """.*?"""\n)?', body)[0]
        source = source.replace(body, docstring + get_body(solution, name))
    return source


def write_host(directory, host, solution, assignment=ex4.assignment):
    """Write `solution` into the kind of file that `host` names."""
    path = directory / ("work.ipynb" if host == "notebook starter" else "work.py")
    text = build_starter_files(path, assignment, assignment.name)[path]
    solution = solution.replace("pairwise(layer_sizes)", "zip(layer_sizes, layer_sizes[1:])")
    match host:
        case "starter":
            text = complete_starter(text, solution)
        case "notebook starter":
            notebook = json.loads(text)
            for cell in notebook["cells"]:
                cell["source"] = complete_starter("".join(cell["source"]) + "\n", solution)
            text = json.dumps(notebook)
        case "Python port":
            text = solution.replace("lambda_):\n", f"lambda_):\n{PORT_DOCSTRING}")
        case "own call":
            sizes = "[400, 25, 10]" if assignment is deep.assignment else "400, 25, 10"
            text = solution + LOAD_DATA + FROM_ZERO + CALL.replace("400, 25, 10", sizes)
    path.write_text(text, encoding="utf-8")
    return path


def build_solution(directory, *changes, original=CORRECT_SUBMISSION):
    return write_variant(directory, *changes, original=original, name="solution.txt").read_text()


def plant_case(directory, case):
    """Return a solution with the mistake, in the convention of the Python starters."""
    solution = build_solution(directory, (case.old, case.new), original=case.original)
    if case.original == LOOP_SUBMISSION:
        solution = re.sub(r'(, )?order="F"', "", solution.replace("y[t] - 1", "y[t]"))
        if case.code == "reshape-mismatch":  # that removed the mistake too
            solution = solution.replace("input_layer_size + 1))", "input_layer_size + 1), 'F')")
    return solution


HOST_BASES = {
    "starter": "starter",
    "notebook starter": "starter",
    "Python port": "starter",
    "own call": "call",
}
HOSTS = list(HOST_BASES)
DEEP_HOSTS = ["starter", "notebook starter", "own call"]


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("original", [CORRECT_SUBMISSION, LOOP_SUBMISSION], ids=lambda p: p.stem)
def test_host_without_a_mistake_gets_full_marks(host, original, grade, tmp_path):
    solution = plant_case(tmp_path, MistakeCase("", "", "", "", original))
    report = grade(write_host(tmp_path, host, solution))
    assert (report["score"], get_basis(report)) == (100, HOST_BASES[host])


@pytest.mark.parametrize(
    ("case", "host"),
    [
        pytest.param(case, host, id=f"{case.name}-{host}")
        for index, host in enumerate(HOSTS)
        for case in sample_cases(MISTAKE_CASES, 2 * index, 2 * len(HOSTS))
    ],
)
def test_known_mistake_fails_its_parts(case, host, grade, tmp_path):
    report = grade(write_host(tmp_path, host, plant_case(tmp_path, case)))
    assert get_failed_part_numbers(report) == case.failed_parts


@pytest.mark.parametrize("host", sample_cases(HOSTS, stride=3))
@pytest.mark.parametrize("mistake", CONVENTION_MISTAKES)
def test_other_convention_fails(mistake, host, grade, tmp_path):
    solution = build_solution(tmp_path, *CONVENTION_MISTAKES[mistake])
    assert get_failed_part_numbers(grade(write_host(tmp_path, host, solution))) == "1245"


@pytest.mark.parametrize("mistake", CONVENTION_MISTAKES)
def test_other_convention_fails_if_strict(mistake, grade, tmp_path):
    path = write_variant(tmp_path, *CONVENTION_MISTAKES[mistake])
    assert get_failed_part_numbers(grade(path, strict=True)) == "1245"


@pytest.mark.parametrize("host", ["starter", "notebook starter", "Python port"])
def test_own_call_takes_precedence_over_the_starter(host, grade, tmp_path):
    solution = build_solution(tmp_path, TAKES_COURSE_LABELS)
    path = write_host(tmp_path, host, solution)
    if path.suffix == ".py":
        path.write_text(path.read_text() + LOAD_DATA + CALL)
    else:
        notebook = json.loads(path.read_text())
        notebook["cells"].append(notebook["cells"][-1] | {"source": LOAD_DATA + CALL})
        path.write_text(json.dumps(notebook))
    report = grade(path)
    assert (report["score"], get_basis(report)) == (100, "call")


@pytest.mark.parametrize("host", DEEP_HOSTS)
def test_deep_host_settles_the_convention(host, grade, tmp_path):
    def grade_variant(*changes):
        solution = build_solution(tmp_path, *changes, original=DEEP_SUBMISSION)
        return grade(write_host(tmp_path, host, solution, deep.assignment), assignment="deep")

    report = grade_variant()
    assert (report["score"], get_basis(report)) == (100, HOST_BASES[host])
    for mistake, changes in DEEP_MISTAKES.items():
        assert get_failed_part_numbers(grade_variant(*changes)).startswith("12345"), mistake


@pytest.mark.parametrize("host", DEEP_HOSTS)
@pytest.mark.parametrize(
    "case", sample_cases(DEEP_MISTAKE_CASES, stride=12), ids=lambda case: case.name
)
def test_known_mistake_in_deep_fails_its_part(case, host, grade, tmp_path):
    path = write_host(tmp_path, host, plant_case(tmp_path, case), deep.assignment)
    report = grade(path, assignment="deep")
    assert case.failed_parts in get_failed_part_numbers(report)
    assert "syntax-error" not in get_codes(report)


def write_octave_solution(directory, old="", new=""):
    assert old in "".join(OCTAVE_SOLUTION.values())
    for name, text in OCTAVE_SOLUTION.items():
        (directory / name).write_text(text.replace(old, new))
    return directory / "nnCostFunction.m"


@needs_octave
def test_octave_template_without_a_mistake_gets_full_marks(grade, tmp_path):
    report = grade(write_octave_solution(tmp_path))
    assert (report["score"], get_basis(report)) == (100, "starter")


def test_octave_cases_cover_every_known_mistake():
    codes = {case.code for case in OCTAVE_MISTAKE_CASES}
    assert codes >= {case.code for case in MISTAKE_CASES}


@needs_octave
@pytest.mark.parametrize("case", sample_cases(OCTAVE_MISTAKE_CASES), ids=lambda case: case.name)
def test_mistake_in_the_octave_template_fails_its_parts(case, grade, tmp_path):
    report = grade(write_octave_solution(tmp_path, case.old, case.new))
    assert get_failed_part_numbers(report) == case.failed_parts


@needs_octave
@pytest.mark.parametrize(("labels", "failed_parts"), [("y", ""), ("y + 1", "12345")])
def test_deep_octave_starter_has_labels_from_one(labels, failed_parts, grade, tmp_path):
    change = "(y == 1:", f"({labels} == 1:"
    original = SUBMISSIONS / "deep" / "octave" / "nnCostFunction.m"
    path = write_variant(tmp_path, change, original=original, name=original.name)
    report = grade(path, assignment="deep")
    assert (get_failed_part_numbers(report), get_basis(report)) == (failed_parts, "starter")
