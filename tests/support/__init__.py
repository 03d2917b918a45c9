"""Running the `grader` command, and writing variants of the example submission."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SUBMISSIONS = REPOSITORY / "submissions"
CORRECT_SUBMISSION = SUBMISSIONS / "vectorised.py"
COMMAND = [sys.executable, "-m", "grader"]
COMMAND_TIMEOUT_SECONDS = 300

needs_octave = pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium"), reason="Chromium is not installed"
)


def run_grader(*arguments, cwd=None, env=None):
    """Run `grader` with `env` added to the environment. Return the CompletedProcess."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env={**os.environ, **(env or {})},
        timeout=COMMAND_TIMEOUT_SECONDS,
    )


def run_json_report(submission, *arguments):
    """Grade `submission` with `grader run`, and return the parsed JSON report."""
    result = run_grader("run", submission, "--format", "json", *arguments)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def write_variant(directory, *replacements, original=CORRECT_SUBMISSION, name="submission.py"):
    """Copy `original` to `directory / name`, applying each (old, new) pair. Return the path."""
    source = original.read_text(encoding="utf-8")
    for old, new in replacements:
        assert old in source, f"{original.name} does not contain {old!r}"
        source = source.replace(old, new)
    path = directory / name
    path.write_text(source, encoding="utf-8")
    return path


def get_statuses(report):
    """Return the status of each part of a JSON report."""
    return [part["status"] for part in report["parts"]]


def get_codes(report, severity="error"):
    """Return the codes of a JSON report's findings that have `severity`."""
    return [finding["code"] for finding in report["findings"] if finding["severity"] == severity]
