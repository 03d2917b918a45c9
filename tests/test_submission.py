"""Choosing the submission among the files of a directory."""

import pytest
from support.core import EX4

from grader.errors import GraderError, NothingToGradeError
from grader.report import Finding, PartResult, Report
from grader.submission import Candidates, find_candidates, find_root, select_report

FUNCTION_NAMES = ["nnCostFunction", "activate"]
PYTHON_DEFINITION = "def nnCostFunction(theta): ..."
OCTAVE_DEFINITION = "function [J, grad] = nnCostFunction(theta)"


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8")


def list_primary_names(directory, files, hidden=()):
    write_files(directory, files)
    candidates = find_candidates(directory, FUNCTION_NAMES, "ex4", hidden)
    return [file.relative_to(directory).as_posix() for file in candidates.primary]


CASES = {
    "only file": ({"a.py": "", "notes.txt": ""}, ["a.py"]),
    "definition": ({"a.py": "nnCostFunction(0)", "b.py": PYTHON_DEFINITION}, ["b.py"]),
    "snake case": ({"a.py": "def cost(): ...", "b.py": "def nn_cost_function(): ..."}, ["b.py"]),
    "likely name": ({"a.py": "def activate(): ...", "b.py": "def my_backprop(): ..."}, ["b.py"]),
    "other function": ({"a.py": "", "b.py": "def activate(): ..."}, ["b.py"]),
    "no definition": ({"a.py": "a = 1", "b.py": "b = 1"}, ["a.py", "b.py"]),
    "duplicate": ({"a.py": PYTHON_DEFINITION, "b.py": PYTHON_DEFINITION}, ["a.py"]),
    "duplicate that may import other helpers": (
        {"a.py": PYTHON_DEFINITION, "b/a.py": PYTHON_DEFINITION},
        ["a.py", "b/a.py"],
    ),
    "ignored directory": ({"a.py": "", ".ipynb_checkpoints/b.py": PYTHON_DEFINITION}, ["a.py"]),
    "file name first": (
        {"a.py": PYTHON_DEFINITION, "nnCostFunction.py": f"{PYTHON_DEFINITION}\n"},
        ["nnCostFunction.py", "a.py"],
    ),
    "whole course": (
        {f"ex{number}/a.py": f"{PYTHON_DEFINITION} # {number}" for number in range(14)},
        ["ex4/a.py"],
    ),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_primary_candidates(files, expected, tmp_path):
    assert list_primary_names(tmp_path, files) == expected


def test_hidden_file_is_not_a_candidate(tmp_path):
    files = {"assignment.py": PYTHON_DEFINITION, "submission.py": ""}
    assert list_primary_names(tmp_path, files, [tmp_path / "assignment.py"]) == ["submission.py"]


def test_renamed_octave_copy_is_secondary(tmp_path):
    write_files(tmp_path, {"nnCostFunction.m": OCTAVE_DEFINITION, "a.m": f"{OCTAVE_DEFINITION};"})
    candidates = find_candidates(tmp_path, FUNCTION_NAMES, "ex4")
    primary, secondary = [tmp_path / "nnCostFunction.m"], [tmp_path / "a.m"]
    assert candidates == Candidates(tmp_path, primary, secondary, [], [], FUNCTION_NAMES)
    assert candidates.only_file is None


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.py", "no file or directory"), ("notes.txt", "is not a .py"), ("", "There is no .py")],
)
def test_path_without_source_is_refused(name, message, tmp_path):
    write_files(tmp_path, {"notes.txt": ""})
    with pytest.raises(GraderError, match=message):
        find_candidates(tmp_path / name, FUNCTION_NAMES, "ex4")


def test_too_many_candidates_are_refused(tmp_path):
    with pytest.raises(NothingToGradeError, match="13 files could be"):
        list_primary_names(tmp_path, {f"{number}.py": f"# {number}" for number in range(13)})


def test_too_many_source_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.submission.search.MAX_SOURCE_FILES", 1)
    with pytest.raises(NothingToGradeError, match="over 1 source files"):
        list_primary_names(tmp_path, {"a.py": "", "b.py": ""})


@pytest.fixture
def select_file(tmp_path):
    """Select among files whose names give the statuses of the cost and the gradient.

    A finding code may follow a comma. Each file defines the function, unless it is unreadable.
    """

    def grade_file(file):
        statuses, _, code = file.name.partition(",")
        cost, gradient = statuses.split()
        parts = [
            PartResult(part.id, "", status, int(status == "pass"), 1)
            for part, status in [(EX4.parts[0], cost), (EX4.parts[3], gradient)]
        ]
        return Report("ex4", file.name, 0, tuple(parts), (Finding(code, "error", ""),))

    def select_file(primary, secondary=()):
        names = (*primary, *secondary)
        write_files(tmp_path, {n: "" if "unreadable" in n else PYTHON_DEFINITION for n in names})
        files = ([tmp_path / name for name in group] for group in (primary, secondary))
        candidates = Candidates(tmp_path, *files, function_names=FUNCTION_NAMES)
        return select_report(candidates, grade_file, EX4).submission

    return select_file


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("missing missing", "pass missing"),
        ("missing missing", "fail missing"),
        ("missing missing", "error missing"),
        ("error error,unreadable", "error missing"),
    ],
)
def test_only_attempt_is_selected(other, expected, select_file):
    assert select_file([other, expected]) == expected


def test_without_an_attempt_a_blank_starter_outranks_an_unreadable_file(select_file):
    assert select_file(["missing missing", "error error,unreadable"]) == "missing missing"


def test_secondary_file_counts_only_beside_a_blank_starter(select_file):
    assert select_file(["missing missing"], ["pass pass"]) == "pass pass"
    assert select_file(["fail missing"], ["pass pass"]) == "fail missing"


@pytest.mark.parametrize(
    "names", [("pass fail,first", "pass fail,second"), ("error error", "fail missing")]
)
def test_first_of_several_attempts_with_equal_marks_is_selected(names, select_file):
    assert select_file(names) == names[0]


@pytest.mark.parametrize(
    "scores",
    [
        {"pass fail": 1, "pass pass": 2},
        {"pass missing": 1, "fail fail": 0},
        {"error error": 0, "pass pass": 2},
        {"pass fail": 1, "fail pass": 1},
    ],
)
def test_attempts_that_differ_in_any_part_are_refused(scores, select_file):
    with pytest.raises(NothingToGradeError) as error_info:
        select_file(list(scores))
    assert ", ".join(f"{name} ({score}/2)" for name, score in scores.items()) in str(
        error_info.value
    )


def test_root_is_the_option_or_the_work_tree_or_the_named_directory(tmp_path):
    write_files(tmp_path, {"course/ex4/a.py": "", "other/a.py": ""})
    course = tmp_path.resolve() / "course"
    file = course / "ex4/a.py"
    assert find_root(file, file, None) == course / "ex4"
    assert find_root(course, file, None) == course
    assert find_root(file, file, course) == course
    write_files(course, {".git/HEAD": ""})
    assert find_root(file, file, None) == course
    with pytest.raises(GraderError, match="--root"):
        find_root(file, file, tmp_path / "other")
