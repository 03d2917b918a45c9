"""What the benchmark scripts share: options, sample submissions, timing and the baseline."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

lazy from grader.report import Finding, Report

type Command = Sequence[str | Path]

REPOSITORY = Path(__file__).resolve().parents[1]
SUBMISSIONS = REPOSITORY / "submissions"
CORRECT_SUBMISSION = SUBMISSIONS / "vectorised.py"
CORRECT_SOURCE = CORRECT_SUBMISSION.read_text(encoding="utf-8")
WRONG_SUBMISSIONS = sorted((SUBMISSIONS / "wrong").glob("*.py"))
DEFAULT_BASELINE = REPOSITORY / "benchmarks" / "baseline"
# The baseline's fastest configuration: no BLAS threads, no plugins and no cache.
BASELINE_COMMAND = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_plain.py"]
BASELINE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
COMPILE_SOURCE = "import compileall, grader; compileall.compile_dir(grader.__path__[0], quiet=1)"


def create_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_grader_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--grader",
        type=parse_existing_path,
        default=str(Path(sys.executable).with_name("grader")),
        metavar="PATH",
        help="the grader command of a virtual environment (default: this environment's)",
    )


def add_baseline_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline",
        type=parse_existing_path,
        default=DEFAULT_BASELINE,
        metavar="DIR",
        help="a directory whose test_plain.py grades $SUBMISSION (default: benchmarks/baseline)",
    )


def parse_existing_path(text: str) -> Path:
    """Return an absolute path, because the timed commands run in other directories."""
    path = Path(text).resolve()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return path


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def get_python_command(grader: Path) -> list[str | Path]:
    """Return the Python of `grader`'s environment. -P keeps a checkout off its `sys.path`."""
    return [grader.with_name("python"), "-P"]


def compile_package(grader: Path) -> None:
    """Write the bytecode of `grader`'s package, as pip does for a regular installation."""
    subprocess.run([*get_python_command(grader), "-c", COMPILE_SOURCE], check=True)


def has_pytest(grader: Path) -> bool:
    command = [*get_python_command(grader), "-c", "import pytest"]
    return subprocess.run(command, capture_output=True).returncode == 0


def replace_text(source: str, old: str, new: str) -> str:
    """Replace `old`, which must occur, so that a changed sample cannot disable an edit."""
    if old not in source:
        raise ValueError(f"The sample submission does not contain {old!r}.")
    return source.replace(old, new)


def make_distinct_source(source: str, number: int) -> str:
    """Rename a variable, so that sources with different `number`s share no seed and no AST."""
    return replace_text(source, "Theta1", f"Theta1_{number}")


def time_command(
    command: Command,
    expected_statuses: Collection[int] = (0,),
    expected_output: str = "",
    **run_options: Any,
) -> float:
    """Return the wall-clock seconds of `command`. Exit if its status or output is unexpected."""
    start_time = time.perf_counter()
    process = subprocess.run(command, capture_output=True, encoding="utf-8", **run_options)
    elapsed_seconds = time.perf_counter() - start_time
    if process.returncode not in expected_statuses or expected_output not in process.stdout:
        sys.exit(
            f"Unexpected result of `{' '.join(map(str, command))}`, "
            f"with exit status {process.returncode}:\n{process.stdout}{process.stderr}"
        )
    return elapsed_seconds


def time_baseline(directory: Path, submission: Path, expected_status: int) -> float:
    """Return the wall-clock seconds that the baseline in `directory` takes for `submission`."""
    environment = os.environ | BASELINE_ENVIRONMENT | {"SUBMISSION": str(submission)}
    return time_command(BASELINE_COMMAND, [expected_status], cwd=directory, env=environment)


def get_errors(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.severity == "error"]
