"""Time the other commands and entry points, each also as a multiple of a plain `grader run`.

Bundles, hidden parts and gradebooks also run on ten times the input. The exit status is 1 if their
time or memory grows faster than that.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import (
    CORRECT_SUBMISSION,
    REPOSITORY,
    SUBMISSIONS,
    Command,
    add_grader_option,
    compile_package,
    create_parser,
    get_python_command,
    has_pytest,
    parse_count,
    parse_existing_path,
    time_command,
)
from scaled_inputs import iter_commands

LARGE_SCALE = 10
RNN_ASSIGNMENT = REPOSITORY / "examples/rnn.py"
GRADE_SOURCE = f"import grader; grader.grade({str(CORRECT_SUBMISSION)!r})"
CHECK_SOURCE = f"""
import grader, runpy
namespace = runpy.run_path({str(CORRECT_SUBMISSION)!r})
grader.check(namespace["nnCostFunction"], namespace["sigmoidGradient"])
"""
# The five parts as an otter-grader test, on random data of the same size as the digits.
OTTER_TEST_SOURCE = f"""
import runpy
import numpy as np
from otter.test_files import test_case

OK_FORMAT, name = False, "ex4"
reference = runpy.run_path({str(CORRECT_SUBMISSION)!r})
rng = np.random.default_rng(0)
weights = rng.normal(0, 0.1, 10285)
arguments = weights, 400, 25, 10, rng.random((5000, 400)), rng.integers(0, 10, 5000)

@test_case()
def test_parts(nnCostFunction, sigmoidGradient):
    assert np.allclose(sigmoidGradient(weights), reference["sigmoidGradient"](weights))
    for lambda_ in (0.0, 1.0):
        actual = nnCostFunction(*arguments, lambda_)
        expected = reference["nnCostFunction"](*arguments, lambda_)
        assert all(map(np.allclose, actual, expected))
"""


def build_commands(grader: Path) -> dict[str, Command]:
    """Return the commands by label."""
    python = get_python_command(grader)

    def build_assignment_command(sample: str, assignment: str | Path) -> Command:
        return [grader, "run", SUBMISSIONS / sample, "--assignment", assignment]

    return {
        "--help": [grader, "--help"],
        "init": [grader, "init"],
        "init NOTEBOOK": [grader, "init", "ex4.ipynb"],
        "run --format json": [grader, "run", CORRECT_SUBMISSION, "--format", "json"],
        "run --format html": [grader, "run", CORRECT_SUBMISSION, "--format", "html"],
        "run --format junit": [grader, "run", CORRECT_SUBMISSION, "--format", "junit"],
        "run --assignment deep": build_assignment_command("deep/vectorised.py", "deep"),
        "run --assignment squared-error": build_assignment_command(
            "squared_error/vectorised.py", "squared-error"
        ),
        "run --assignment l-layer": build_assignment_command("l_layer/vectorised.py", "l-layer"),
        "run --assignment layers": build_assignment_command("layers/loops.py", "layers"),
        "run --assignment FILE": build_assignment_command(
            "softmax", REPOSITORY / "examples/softmax.py"
        ),
        "explain": [grader, "explain"],
        "explain SUBMISSION": [grader, "explain", CORRECT_SUBMISSION],
        "train": [grader, "train", CORRECT_SUBMISSION],
        "export gradescope": [grader, "export", "gradescope"],
        "export student": [grader, "export", "student", "--assignment", RNN_ASSIGNMENT],
        "grader.grade": [*python, "-c", GRADE_SOURCE],
        "grader.check": [*python, "-c", CHECK_SOURCE],
    }


def measure_median_seconds(
    command: Command, repeat_count: int, expected_output: str = "", may_fail: bool = False
) -> float:
    """Run `command` in a new directory each time. `may_fail` allows the exit status 1."""
    expected_statuses = (0, 1) if may_fail else (0,)
    durations = []
    for _ in range(repeat_count):
        with tempfile.TemporaryDirectory() as directory:
            seconds = time_command(command, expected_statuses, expected_output, cwd=directory)
            durations.append(seconds)
    return statistics.median(durations)


def measure_otter_seconds(otter: Path, repeat_count: int) -> float:
    with tempfile.TemporaryDirectory() as test_directory:
        Path(test_directory, "ex4.py").write_text(OTTER_TEST_SOURCE, encoding="utf-8")
        command: Command = [otter, "check", CORRECT_SUBMISSION, "--tests-path", test_directory]
        return measure_median_seconds(command, repeat_count, expected_output="All tests passed")


def measure_published_seconds(grader: Path, list_path: Path) -> dict[str, list[float]]:
    """Grade each submission in `list_path` once, and return the durations by language."""
    durations: dict[str, list[float]] = {}
    for line in list_path.read_text(encoding="utf-8").splitlines():
        path, root = line.split("\t")
        seconds = measure_median_seconds([grader, "run", path, "--root", root], 1, may_fail=True)
        language = "Octave" if path.endswith(".m") else "Python"
        durations.setdefault(language, []).append(seconds)
    return durations


class Usage(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


def measure_usage(command: Command) -> Usage:
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        error_output = process.stderr.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        sys.exit(f"`{' '.join(map(str, command))}` failed:\n{error_output.decode()}")
    return Usage(time.perf_counter() - start_time, usage.ru_maxrss / 1024)


def measure_scaled_usages(grader: Path, scale: int) -> dict[str, Usage]:
    with tempfile.TemporaryDirectory() as directory:
        commands = iter_commands(grader, Path(directory), scale)
        return {label: measure_usage(command) for label, command in commands}


def benchmark_growth(grader: Path, run_seconds: float) -> bool:
    """Print a row for each scaled command. Return whether none grows faster than its input."""
    small_usages, large_usages = (measure_scaled_usages(grader, n) for n in (1, LARGE_SCALE))
    print(f"\n{'':52}at {LARGE_SCALE} times the input: time, memory")
    growths = []
    for label, small in small_usages.items():
        large = large_usages[label]
        growths += large.seconds / small.seconds, large.peak_mb / small.peak_mb
        print(
            f"{format_row(label, small.seconds, run_seconds)}{growths[-2]:7.1f}x"
            f"{growths[-1]:7.1f}x ({small.peak_mb:.0f} to {large.peak_mb:.0f} MB)"
        )
    return max(growths) <= LARGE_SCALE


def format_row(label: str, seconds: float, run_seconds: float) -> str:
    return f"{label:34}{1000 * seconds:7.0f} ms{seconds / run_seconds:7.2f}x"


def main() -> int:
    parser = create_parser(__doc__)
    add_grader_option(parser)
    parser.add_argument("--repeats", type=parse_count, default=5, help="runs per command")
    parser.add_argument(
        "--otter",
        type=parse_existing_path,
        metavar="PATH",
        help="also time this otter-grader command, installed with NumPy and ipykernel",
    )
    parser.add_argument(
        "--published",
        type=parse_existing_path,
        metavar="LIST",
        help="also time the submissions in this file: per line an absolute path, a tab and a root",
    )
    options = parser.parse_args()
    grader, repeat_count = options.grader, options.repeats
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    compile_package(grader)
    # Every ratio depends on this time, so it has more repeats.
    run_seconds = measure_median_seconds([grader, "run", CORRECT_SUBMISSION], 3 * repeat_count)

    def print_row(label: str, seconds: float) -> None:
        print(format_row(label, seconds, run_seconds), flush=True)

    print_row("run", run_seconds)
    for label, command in build_commands(grader).items():
        print_row(label, measure_median_seconds(command, repeat_count))
    if has_pytest(grader):
        pytest = [*get_python_command(grader), "-m", "pytest", "-p", "no:cacheprovider"]
        command = [*pytest, "--grade", CORRECT_SUBMISSION]
        print_row("pytest --grade", measure_median_seconds(command, repeat_count))
    else:
        print(f"pytest --grade: skipped, because the environment of {grader} has no pytest")
    if options.otter:
        print_row("otter check", measure_otter_seconds(options.otter, repeat_count))
    if options.published:
        for language, durations in measure_published_seconds(grader, options.published).items():
            print_row(f"{len(durations)} in {language}: median", statistics.median(durations))
            print_row(f"{len(durations)} in {language}: maximum", max(durations))
    return 0 if benchmark_growth(grader, run_seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
