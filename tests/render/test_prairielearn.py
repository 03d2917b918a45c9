"""PrairieLearn's results.json, and the example's entry point."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import REPOSITORY, write_variant
from support.render import (
    FAILED_PART,
    PENALIZE_BIAS_IN_COST,
    build_finding,
    build_report,
    parse_prairielearn_score,
)
from support.sandbox import linux_only

from grader.render import render

EXAMPLE = REPOSITORY / "examples" / "prairielearn"


def run_entry_point(job_directory):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"GRADE_DIRECTORY": str(job_directory), "PATH": search_path}
    subprocess.run(["sh", EXAMPLE / "grade.sh"], env=environment, check=True, capture_output=True)
    return (job_directory / "results/results.json").read_text(encoding="utf-8")


@linux_only
def test_example_grades_the_file_that_its_question_asks_for(tmp_path):
    (tmp_path / "student").mkdir()
    file = write_variant(tmp_path / "student", PENALIZE_BIAS_IN_COST)
    assert f'file-names="{file.name}"' in (EXAMPLE / "question/question.html").read_text()
    assert json.loads((EXAMPLE / "question/info.json").read_text())["gradingMethod"] == "External"
    document = run_entry_point(tmp_path)
    assert parse_prairielearn_score(document) == 85
    assert "penalty-includes-bias" in json.loads(document)["tests"][1]["output"]

    file.write_text("")
    results = json.loads(run_entry_point(tmp_path))
    assert (results["gradable"], "score" in results) == (False, False)
    assert "submission.py is empty" in results["format_errors"][0]


def test_long_feedback_stays_within_the_size_limit():
    finding = build_finding(message="\U0001f600" * 200_000, parts=(FAILED_PART.id,))
    report = build_report(*[FAILED_PART] * 5, findings=(finding,), printed=finding.message)
    assert parse_prairielearn_score(render(report, "prairielearn")) == 0
