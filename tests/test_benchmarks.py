"""The benchmark scripts still match the package and the samples. Nothing is timed here."""

import ast
import importlib
import random
import runpy
import subprocess
import sys

import pytest
from support import CORRECT_SUBMISSION, REPOSITORY, SUBMISSIONS, run_grader

BENCHMARKS = REPOSITORY / "benchmarks"
NON_SCRIPTS = ("harness", "mutations", "octave_mutations", "gradcheck_torch", "scaled_inputs")
SCRIPTS = sorted(path for path in BENCHMARKS.glob("*.py") if path.stem not in NON_SCRIPTS)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


@pytest.fixture
def harness(monkeypatch):
    """The module that the scripts share. They can import it while this fixture is active."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("harness")


def load_script(name):
    return runpy.run_path(str(BENCHMARKS / f"{name}.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_imports_and_prints_help(harness, script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script.name, "--help"])
    with pytest.raises(SystemExit) as exit_info:
        load_script(script.stem)["main"]()
    assert exit_info.value.code == 0
    assert "--help" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "expected_status"), [(["--help"], 0), (["--unknown"], 2), (["--baseline"], 2)]
)
def test_run_script_prints_usage(arguments, expected_status):
    process = subprocess.run([BENCHMARKS / "run", *arguments], capture_output=True, text=True)
    assert process.returncode == expected_status
    assert "usage: benchmarks/run" in process.stdout + process.stderr


def test_baseline_passes_a_correct_submission(harness):
    assert harness.time_baseline(harness.DEFAULT_BASELINE, CORRECT_SUBMISSION, expected_status=0)


def test_baseline_fails_a_wrong_submission(harness):
    # The cost is correct, so only the three tests of the gradient fail.
    with pytest.raises(SystemExit, match=r"(?s)exit status 1.*3 failed, 3 passed"):
        harness.time_baseline(
            harness.DEFAULT_BASELINE,
            SUBMISSIONS / "wrong/slope_at_activation.py",
            expected_status=0,
        )


def test_speed_cases_have_distinct_sources(harness):
    cases = load_script("speed")["build_cases"]()
    sources = {harness.make_distinct_source(case.source, 0) for case in cases}
    assert len(sources) == len(cases)


def test_batch_class_has_distinct_submissions(harness, tmp_path):
    submissions = load_script("batch")["write_class"](tmp_path / "class", 20)
    assert len({path.read_bytes() for path in submissions}) == 20


@pytest.mark.parametrize("platform", ["Canvas", "Moodle"])
def test_scaled_class_matches_its_sheet_and_adjustments(harness, tmp_path, platform):
    inputs, assignment = load_script("scaled_inputs"), tmp_path / "assignment.py"
    solution = inputs["write_assignment"](assignment, 2, 3)
    arguments = inputs["write_class"](tmp_path / platform, platform, 2, solution)
    output = run_grader("batch", *arguments, "--assignment", assignment, "--jobs", 1).stdout
    assert "has marks for 2 students" in output
    assert "computed 0; score set to 0.5" in output


def test_mutants_are_valid_python_and_differ_only_in_their_statement(harness):
    diagnosis, original = load_script("diagnosis"), harness.CORRECT_SOURCE
    solution = diagnosis["Solution"]("", harness.CORRECT_SUBMISSION, None, [])
    mutants = list(diagnosis["iter_mutants"](solution, original.encode(), random.Random(0)))
    assert len(mutants) > 100
    for mutant in mutants:
        ast.parse(mutant.content)
        line_pairs = zip(original.split("\n"), mutant.content.decode().split("\n"), strict=True)
        (changed_number,) = (n for n, (old, new) in enumerate(line_pairs, 1) if old != new)
        assert changed_number in mutant.mutation.line_numbers


def test_every_naming_edit_applies_exactly_once(harness, tmp_path):
    naming = load_script("naming")
    for name in naming["SOLUTION_NAMES"]:
        solution = naming["STYLES_DIRECTORY"] / name
        for edit in naming["read_edits"](solution):
            location = naming["apply_edit"](edit, solution, tmp_path)
            assert (location is None) == solution.is_dir()
