"""Grading a variant of an example solution, and checking its report."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from grader.options import Options
from grader.pipeline import grade_path
from grader.sandbox.launcher import Launcher
from support import needs_octave, write_variant

# GRADER_TEST_SEEDS=100 repeats every case on that many seeds.
SEEDS = range(int(os.environ.get("GRADER_TEST_SEEDS", "1")))


class GradingCase(NamedTuple):
    original: Path
    changes: list[tuple[str, str]]
    failed_parts: str = ""  # their ids, in order and separated by spaces
    code: str = ""  # of the only finding
    source_fragment: str = ""  # of the finding's line
    message_fragment: str = ""

    @property
    def is_octave(self):
        return self.original.suffix == ".m"

    def write_submission(self, directory):
        if self.is_octave:
            shutil.copytree(self.original.parent, directory, dirs_exist_ok=True)
        return write_variant(
            directory, *self.changes, original=self.original, name=self.original.name
        )


def parametrize_cases(cases):
    parameters = [
        pytest.param(case, id=name, marks=[needs_octave] if case.is_octave else [])
        for name, case in cases.items()
    ]
    return pytest.mark.parametrize("case", parameters)


def grade_on_seeds(submission, assignment, seeds=SEEDS, **options):
    """Return a report for each of the `seeds`."""
    with Launcher() as launcher:
        return [
            grade_path(launcher, submission, Options(assignment, seed=seed, **options))
            for seed in seeds
        ]


def get_failed_parts(report):
    return " ".join(part.id for part in report.parts if part.status != "pass")


def assert_expected_report(case, directory, assignment):
    for report in grade_on_seeds(case.write_submission(directory), assignment):
        assert get_failed_parts(report) == case.failed_parts, report.seed
        assert [finding.code for finding in report.findings] == case.code.split(), report.seed
        if case.code:
            assert case.source_fragment in report.findings[0].source, report.seed
            assert case.message_fragment in report.findings[0].message, report.seed
