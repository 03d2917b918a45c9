"""Without a mark, no format has a score, nothing is stored, and the reason is shown."""

import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest
from support import run_grader
from support.batch import CORRECT_CODE, OCTAVE_FILES, read_grades, run_batch, write_tree
from support.sandbox import linux_only

from grader import cli
from grader.batch.store import DATABASE_NAME
from grader.errors import GraderError, NothingToGradeError

REASON = "The reason is given here."


@pytest.fixture(params=[NothingToGradeError, GraderError])
def run_unmarked(request, monkeypatch, capsys, tmp_path):
    """Return a function that runs `grader run` into an error, and returns standard output."""

    def raise_error(*arguments):
        raise request.param(REASON)

    def run(*options):
        assert cli.run_command(["run", str(tmp_path), *map(str, options)]) == 2
        stdout, stderr = capsys.readouterr()
        assert stderr == f"grader: {REASON}\n"
        return stdout

    monkeypatch.setattr("grader.cli.run.grade_path", raise_error)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return run


def test_junit_has_one_error_and_no_score(run_unmarked):
    (suite,) = ElementTree.fromstring(run_unmarked("--format", "junit"))
    assert (suite.get("tests"), suite.get("errors"), suite.find("properties")) == ("1", "1", None)
    assert suite.find("testcase/error").get("message") == REASON


def test_gradescope_has_no_score_at_any_level(run_unmarked):
    results = json.loads(run_unmarked("--format", "gradescope"))
    (test,) = results["tests"]
    assert {"score", "max_score"}.isdisjoint(results | test)
    assert REASON in results["output"]


@pytest.mark.parametrize("format_name", ["github", "classroom50"])
def test_github_actions_gets_an_annotation_and_no_score(run_unmarked, format_name, tmp_path):
    stdout = run_unmarked("--format", format_name)
    (command,) = [line for line in stdout.splitlines() if line.startswith("::")]
    assert command.startswith("::error ")
    assert command.endswith(REASON)
    assert "## ex4: No mark" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize("format_name", ["text", "json", "html", "junit", "classroom50"])
def test_earlier_score_in_the_output_file_is_removed(run_unmarked, format_name, tmp_path):
    output = write_tree(tmp_path, {"output": "85/100"}) / "output"
    stdout = run_unmarked("--format", format_name, "--output", output)
    content = output.read_text(encoding="utf-8") if output.exists() else stdout
    assert REASON in content
    assert "/100" not in content
    assert "0/0" not in content


def test_absent_submission_writes_no_result(tmp_path):
    result = run_grader("run", "absent", "--output", "result.xml", cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])


@linux_only
def test_batch_leaves_empty_cells_stores_nothing_and_retries(tmp_path):
    source, output = tmp_path / "class", tmp_path / "out"
    write_tree(source, {"ada.py": CORRECT_CODE, "bo/essay.pdf": "x"})
    write_tree(source / "cy", OCTAVE_FILES)
    for _ in range(2):
        stdout = run_batch(source, output, env={"PATH": ""}, expected_status=2).stdout
        assert "\n  bo: There is no" in stdout
        assert "\n  cy: " in stdout
    assert "1 unchanged" in stdout
    cells = [(row["score"], row["backprop"], row["status"]) for row in read_grades(output).values()]
    assert cells == [("100", "40", "graded"), ("", "", "nothing to grade"), ("", "", "fault")]
    assert json.loads((output / "reports/bo.json").read_text())["score"] is None
    assert "<title>No mark" in (output / "reports/bo.html").read_text(encoding="utf-8")
    with closing(sqlite3.connect(output / DATABASE_NAME)) as database:
        assert database.execute("SELECT student FROM results").fetchall() == [("ada",)]
