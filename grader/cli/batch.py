"""`grader batch`: grade a whole class."""

import argparse
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from grader.cli import EXIT_ERROR, terminal
from grader.cli.arguments import add_grading_options, build_options, make_number_parser
from grader.errors import GraderError
lazy from grader.batch.job_queue import ProgressCallback
lazy from grader.batch.runner import BatchOptions, grade_class
lazy from grader.batch.summary import format_faults, format_summary

MAX_JOBS = 1024
MAX_POINTS = 1_000_000
PROGRESS_BAR_INTERVAL_SECONDS = 0.2
PROGRESS_LINE_INTERVAL_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="DIR|ZIP",
        help="a file or a subdirectory for each student, or a download from Canvas, Moodle,"
        " Blackboard, Brightspace or Gradescope",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the directory for grades.csv, index.html and reports/; a second run resumes from it",
    )
    pool_options = parser.add_mutually_exclusive_group()
    pool_options.add_argument(
        "--jobs",
        type=make_number_parser(int, 1, MAX_JOBS),
        metavar="N",
        help="the number of students to grade at a time (default: one for each processor)",
    )
    pool_options.add_argument(
        "--scheduler", metavar="ADDRESS", help="grade on the workers of this Dask scheduler"
    )
    parser.add_argument(
        "--gradebook",
        type=Path,
        metavar="EXPORTED.csv",
        help="fill in a copy of this exported sheet, as DIR/gradebook.csv",
    )
    parser.add_argument(
        "--column", metavar="HEADING", help="the sheet's column for the marks, if it is unclear"
    )
    parser.add_argument(
        "--max-points",
        type=make_number_parser(float, 0.01, MAX_POINTS),
        metavar="N",
        help="the points for full marks in that column, if the sheet does not give them",
    )
    parser.add_argument(
        "--adjustments",
        type=Path,
        metavar="FILE.csv",
        help="your decisions, in the columns student and any of score (a number, or EX), a part's"
        " id, late, file and comment; later runs into DIR read the file again",
    )
    parser.add_argument(
        "--late-penalty",
        type=_parse_percentage,
        metavar="PERCENT",
        help="deduct this percentage of the score for late work; later runs into DIR do so too",
    )
    add_grading_options(parser)
    parser.epilog = (
        "Each student's directory is the root of their imports. The source files in --root, "
        "other than the submissions, are copied into it."
    )


def _parse_percentage(text: str) -> float:
    return make_number_parser(float, 0, 100)(text.removesuffix("%"))


def execute(arguments: argparse.Namespace) -> int:
    if arguments.column and not arguments.gradebook:
        raise GraderError(f"--column {arguments.column} needs --gradebook.")
    if arguments.max_points and not arguments.gradebook:
        raise GraderError(f"--max-points {arguments.max_points:g} needs --gradebook.")
    if arguments.scheduler == "":
        raise GraderError("--scheduler needs an address, such as tcp://HOST:8786.")
    batch = BatchOptions(
        source=arguments.source,
        output_directory=arguments.out,
        process_count=arguments.jobs,
        scheduler_address=arguments.scheduler,
        gradebook_path=arguments.gradebook,
        column_heading=arguments.column,
        max_points=arguments.max_points,
        adjustments_path=arguments.adjustments,
        late_penalty=arguments.late_penalty,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop and clean up as for Ctrl-C
    try:
        with _open_progress_display() as report_progress:
            batch_result = grade_class(batch, build_options(arguments), report_progress)
    except KeyboardInterrupt:
        terminal.print_error(
            "Stopped. The finished results are saved, but there is no current grades.csv or"
            " gradebook.csv yet; run the same command to resume."
        )
        raise
    sys.stdout.write(format_summary(batch_result, batch.output_directory))
    sys.stdout.flush()
    fault_messages = format_faults(batch_result.rows)
    for message in fault_messages:
        terminal.print_error(message)
    return EXIT_ERROR if fault_messages else 0


@contextmanager
def _open_progress_display() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a progress bar, or prints lines if stderr is no terminal."""
    if not sys.stderr.isatty():
        yield _throttle_callback(_print_progress_line, PROGRESS_LINE_INTERVAL_SECONDS)
        return
    with Progress(
        "Grading",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        "so far,",
        TimeRemainingColumn(),
        "to go",
        console=Console(stderr=True),
        auto_refresh=False,  # it would start a thread, which is unsafe because the pool forks
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as progress_bar:
        task = progress_bar.add_task("", total=None)

        def update_bar(finished_count: int, total_count: int) -> None:
            progress_bar.update(task, total=total_count, completed=finished_count, refresh=True)

        yield _throttle_callback(update_bar, PROGRESS_BAR_INTERVAL_SECONDS)


def _print_progress_line(finished_count: int, total_count: int) -> None:
    print(f"{finished_count:,} of {total_count:,} done", file=sys.stderr, flush=True)


def _throttle_callback(callback: ProgressCallback, interval_seconds: float) -> ProgressCallback:
    """Return a function that calls `callback` at most once every `interval_seconds`."""
    last_call_time = time.monotonic()

    def call_if_due(finished_count: int, total_count: int) -> None:
        nonlocal last_call_time
        if time.monotonic() - last_call_time >= interval_seconds:
            last_call_time = time.monotonic()
            callback(finished_count, total_count)

    return call_if_due
