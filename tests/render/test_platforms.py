"""The formats for CI platforms: JUnit, GitHub Actions, Gradescope and Classroom 50."""

import json
from dataclasses import replace

import nbformat
import pytest
from markdown_it import MarkdownIt
from support import CORRECT_SUBMISSION, run_grader, write_variant
from support.render import (
    FAILED_PART,
    PENALIZE_BIAS_IN_COST,
    SCORE_PARSERS,
    build_finding,
    build_report,
    parse_classroom50_score,
    parse_workflow_commands,
)

import grader
from grader.render import feedback, github, render
from grader.report import PartResult

CORRECT_SOURCE = CORRECT_SUBMISSION.read_text(encoding="utf-8")
PENALTY_LINE_NUMBER = 1 + CORRECT_SOURCE.partition(PENALIZE_BIAS_IN_COST[0])[0].count("\n")
EXIT_PROCESS = "    m = X.shape[0]", "    import os; os._exit(0)"


@pytest.fixture(autouse=True)
def clear_github_variables(monkeypatch):
    for name in ("GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("format_name", SCORE_PARSERS)
def test_command_prints_a_valid_result(tmp_path, format_name):
    write_variant(tmp_path, PENALIZE_BIAS_IN_COST)
    result = run_grader("run", tmp_path, "--format", format_name)
    assert result.returncode == (format_name not in ("classroom50", "prairielearn")), result.stderr
    assert SCORE_PARSERS[format_name](result.stdout) == 85
    assert "penalty-includes-bias" in result.stdout


@pytest.mark.parametrize(
    ("replacements", "expected_score", "expected_text"),
    [([], 100, "100"), ([EXIT_PROCESS], 5, "exit")],
    ids=["correct", "exits"],
)
def test_any_submission_has_a_valid_result(tmp_path, replacements, expected_score, expected_text):
    report = grader.grade(write_variant(tmp_path, *replacements))
    for format_name, parse_score in SCORE_PARSERS.items():
        document = render(report, format_name)
        assert parse_score(document) == expected_score
        assert expected_text in document


@pytest.mark.parametrize("format_name", ["junit", "classroom50"])  # without a score, and with one
def test_configuration_error_writes_no_result(tmp_path, format_name):
    output = tmp_path / "result"
    options = "--format", format_name, "--output", output, "--fixtures", tmp_path
    result = run_grader("run", CORRECT_SUBMISSION, *options)
    assert (result.returncode, result.stdout, output.exists()) == (2, "", False)


def test_shared_cause_is_repeated_except_in_a_dependent_failure():
    independent = replace(FAILED_PART, id="independent")
    dependent = replace(FAILED_PART, id="dependent", follows=FAILED_PART.id, detail="dW is wrong.")
    cause = build_finding(parts=(FAILED_PART.id, "independent", "dependent"))
    report = build_report(FAILED_PART, independent, dependent, findings=(cause,))
    assert [feedback.format_part_feedback(report, part) for part in report.parts] == [
        "error [crash]\nIt fails.",
        "error [crash]\nIt fails.",
        "fails only because part 1 does",
    ]


def test_general_feedback_has_only_the_findings_that_cost_no_part():
    findings = (
        build_finding(code="cause", parts=(FAILED_PART.id,)),
        build_finding(code="general"),
        build_finding(code="advice", severity="warning", parts=(FAILED_PART.id,)),
    )
    assert feedback.format_general_feedback(build_report(findings=findings)) == (
        "error [general]\nIt fails.\n\nwarning [advice]\nIt fails."
    )


@pytest.mark.parametrize(
    ("root", "has_git"), [("checkout/week 5, b", False), ("checkout", True), (".", True)]
)
def test_github_annotation_path_is_relative_to_the_checkout(tmp_path, root, has_git):
    checkout, summary_path = tmp_path / "checkout", tmp_path / "summary.md"
    (checkout / "week 5, b").mkdir(parents=True)
    path = write_variant(checkout / "week 5, b", PENALIZE_BIAS_IN_COST)
    summary_path.write_text("Earlier.\n")
    env = {"GITHUB_STEP_SUMMARY": str(summary_path)}
    if has_git:
        (checkout / ".git").mkdir()
    else:
        env["GITHUB_WORKSPACE"] = str(checkout)
    result = run_grader("run", path, "--format", "github", "--root", root, cwd=tmp_path, env=env)
    name, properties, _ = parse_workflow_commands(result.stdout)[0]
    assert (name, properties["file"]) == ("error", "week 5, b/submission.py")
    assert properties["line"] == str(PENALTY_LINE_NUMBER)
    assert summary_path.read_text(encoding="utf-8").startswith("Earlier.\n\n## ex4: 85/100\n")


def test_github_annotation_of_a_notebook_has_the_cell_in_its_message(tmp_path):
    cells = [
        nbformat.v4.new_markdown_cell("Notes"),
        nbformat.v4.new_code_cell(CORRECT_SOURCE.replace(*PENALIZE_BIAS_IN_COST)),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "ex4.ipynb")
    result = run_grader("run", tmp_path, "--format", "github")
    _, properties, message = parse_workflow_commands(result.stdout)[0]
    assert "line" not in properties
    assert message.startswith(f"ex4.ipynb, cell 2, line {PENALTY_LINE_NUMBER}: ")


def test_github_output_stays_within_the_runner_limits():
    report = build_report(findings=(build_finding(message="𝜆 " * 5000),) * 60)
    commands = parse_workflow_commands(github.render(report))
    assert [len(message) for name, _, message in commands if name == "error"] == [4096] * 10
    assert len(github.render_summary(report).encode()) < 2**20


def test_github_summary_shows_a_part_title_literally():
    title = "a | *b* `c` [d](e)"
    summary = github.render_summary(build_report(replace(FAILED_PART, title=title)))
    assert f"<td>1. {title}</td>" in MarkdownIt().enable("table").render(summary)


def test_classroom50_result_contains_the_runner_variables():
    env = {
        "CLASSROOM": "ml",
        "ASSIGNMENT": "week5",
        "SUBMISSION_TAG": "submit/1",
        "OWNER": "student-a",
        "COMMIT_URL": "https://example.org/c",
        "REVIEW_URL": "",
    }
    expected = {
        "classroom": "ml",
        "assignment": "week5",
        "submission": "submit/1",
        "owner": "student-a",
        "commit": "https://example.org/c",
        "review": "https://example.org/c",
    }
    result = run_grader("run", CORRECT_SUBMISSION, "--format", "classroom50", env=env)
    assert expected.items() <= json.loads(result.stdout).items()


@pytest.mark.parametrize(
    ("passed_points", "failed_points", "expected_scores"),
    [(1, 2, (1, 3)), (0.5, 1, (5, 15)), (0.25, 1.5, (25, 175)), (1 / 3, 2 / 3, (333, 1000))],
)
def test_classroom50_scales_points_to_integers(passed_points, failed_points, expected_scores):
    report = build_report(
        PartResult("a", "A", "pass", passed_points, passed_points),
        PartResult("b", "B", "fail", 0, failed_points),
    )
    document = render(report, "classroom50")
    assert (parse_classroom50_score(document), json.loads(document)["max-score"]) == expected_scores
