"""Measure the latency of `grader run --watch`, and the import time of the pytest plugin.

Saves alternate with cold runs, and each figure is a median. The exit status is 1 if the report on
a vectorised submission appears more than 150 ms after the save.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import (
    CORRECT_SOURCE,
    add_grader_option,
    compile_package,
    create_parser,
    get_python_command,
    has_pytest,
    parse_count,
    replace_text,
    time_command,
)

MAX_LATENCY_MS = 150
IDLE_SECONDS = 0.2  # before each save, so that the watcher is waiting again
REPORT_TEXT = "Score"  # any line will do, because the report is flushed as a whole
PROMPT_TEXT = "Save to grade again"
SOURCES = {
    "correct": CORRECT_SOURCE,
    "wrong": replace_text(CORRECT_SOURCE, "* sigmoidGradient(z2)", "* sigmoidGradient(a2[:, 1:])"),
}
IMPORT_REPEAT_COUNT = 7
IMPORT_TIMING_SOURCE = """
import time
start_time = time.perf_counter()
import pytest
pytest_end_time = time.perf_counter()
import grader.pytest_plugin
print([1000 * (pytest_end_time - start_time), 1000 * (time.perf_counter() - pytest_end_time)])
"""


class Timings(NamedTuple):
    watch_ms: list[float]  # from a save to the report
    cold_run_ms: list[float]


def save_file(path: Path, source: str, use_rename: bool) -> None:
    """Write `path` directly, or by renaming a temporary file. Editors do both."""
    if use_rename:
        temporary_path = path.with_suffix(".tmp")
        temporary_path.write_text(source, encoding="utf-8")
        temporary_path.replace(path)
    else:
        path.write_text(source, encoding="utf-8")


def read_until(lines: Iterable[str], text: str) -> None:
    if not any(text in line for line in lines):
        sys.exit(f"grader run --watch exited without printing {text!r}.")


def measure_saves(grader: Path, path: Path, save_count: int) -> dict[str, Timings]:
    """Return the timings for each key of SOURCES."""
    timings = {label: Timings([], []) for label in SOURCES}
    save_file(path, CORRECT_SOURCE, use_rename=False)
    with subprocess.Popen(
        [grader, "run", "--watch", path],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as watcher:
        assert watcher.stdout is not None
        try:
            read_until(watcher.stdout, PROMPT_TEXT)
            for save_index in range(save_count):
                for label, source in SOURCES.items():
                    time.sleep(IDLE_SECONDS)
                    start_time = time.perf_counter()
                    save_file(path, f"{source}# {save_index}\n", use_rename=save_index % 2 == 1)
                    read_until(watcher.stdout, REPORT_TEXT)
                    timings[label].watch_ms.append(1000 * (time.perf_counter() - start_time))
                    read_until(watcher.stdout, PROMPT_TEXT)
                    expected_status = 0 if label == "correct" else 1
                    cold_run_seconds = time_command([grader, "run", path], [expected_status])
                    timings[label].cold_run_ms.append(1000 * cold_run_seconds)
        finally:
            watcher.terminate()
    return timings


def report_plugin_import(grader: Path) -> None:
    if not has_pytest(grader):
        print(f"pytest plugin: skipped, because the environment of {grader} has no pytest")
        return
    command = [*get_python_command(grader), "-c", IMPORT_TIMING_SOURCE]
    samples = [json.loads(subprocess.check_output(command)) for _ in range(IMPORT_REPEAT_COUNT)]
    pytest_ms, plugin_ms = (median(column) for column in zip(*samples, strict=True))
    print(f"pytest plugin: {plugin_ms:.2f} ms to import, {plugin_ms / pytest_ms:.1%} of pytest's")


def main() -> int:
    parser = create_parser(__doc__)
    add_grader_option(parser)
    parser.add_argument("--saves", type=parse_count, default=15, help="saves per submission")
    options = parser.parse_args()
    compile_package(options.grader)
    with tempfile.TemporaryDirectory() as directory:
        timings = measure_saves(options.grader, Path(directory, "submission.py"), options.saves)

    meets_target = True
    for label, (watch_ms, cold_run_ms) in timings.items():
        latency_ms, cold_ms = median(watch_ms), median(cold_run_ms)
        print(
            f"{label} submission: {latency_ms:.0f} ms from save to report (maximum "
            f"{max(watch_ms):.0f}), {latency_ms / cold_ms:.2f}x a cold run's {cold_ms:.0f} ms"
        )
        meets_target &= latency_ms <= MAX_LATENCY_MS
    report_plugin_import(options.grader)
    return 0 if meets_target else 1


if __name__ == "__main__":
    sys.exit(main())
