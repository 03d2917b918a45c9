"""`grader run --watch`: grade again on each save."""

import argparse
import math
import sys
import time
from typing import NoReturn

from grader.cli import terminal
from grader.cli.output import (
    build_run_options,
    load_run_assignment,
    write_report,
    write_unmarked_report,
)
from grader.errors import GraderError, UnreadableSubmissionError
from grader.render.formats import select_shown_parts
from grader.sandbox.launcher import Launcher
from grader.worker import WARM_UP_FUNCTION
lazy from grader.learn.watcher import FileWatcher
lazy from grader.pipeline import open_grading_session
lazy from grader.render.wording import format_total
lazy from grader.report import Report

CLEAR_SCREEN = "\x1b[H\x1b[2J"
PROMPT_HEIGHT_ROWS = 3  # a blank line, the prompt, and the row of the cursor
SLOW_RUN_SECONDS = 3.0  # longer than a loop over the 5,000 digits usually takes


class _SupersededError(Exception):
    """A file was saved while its previous version was still being graded."""


class _RunMonitor:
    """Shows that a run is in progress, and cancels it after a save."""

    def __init__(self, watcher: FileWatcher) -> None:
        self._watcher = watcher
        self._notice_time = math.inf

    def start_run(self) -> None:
        _clear_screen()
        _print_status("Grading…")
        self._notice_time = time.monotonic() + SLOW_RUN_SECONDS

    def check_run(self) -> None:
        if self._watcher.has_changed():
            raise _SupersededError
        if time.monotonic() > self._notice_time:
            self._notice_time = math.inf
            _print_status("Still running. If a loop never ends, fix it and save.")


def watch_submission(arguments: argparse.Namespace) -> NoReturn:
    """Run until Ctrl-C. An error ends it only in the first run, since a later save may fix it."""
    options = build_run_options(arguments)
    watcher, previous = FileWatcher(arguments.submission), None
    monitor = _RunMonitor(watcher)
    with Launcher(warm_up=WARM_UP_FUNCTION, on_wait=monitor.check_run) as launcher:
        assignment = load_run_assignment(arguments)
        is_first_run = True
        while True:
            monitor.start_run()
            try:
                with open_grading_session(launcher, arguments.submission, options) as result:
                    watcher.add_files(result.files)
                    report = select_shown_parts(result.report, arguments.format)
                    _show_report(report, arguments, previous)
                    previous = report
            except _SupersededError:
                pass
            except (GraderError, FileNotFoundError) as error:
                if arguments.output and isinstance(error, GraderError):
                    write_unmarked_report(error, assignment, arguments)
                if is_first_run and not isinstance(error, UnreadableSubmissionError):
                    raise
                terminal.print_error(str(error))
                _print_prompt("Not graded.")
            is_first_run = False
            watcher.wait_for_change()


def _show_report(report: Report, arguments: argparse.Namespace, previous: Report | None) -> None:
    _clear_screen()
    height = terminal.get_height()
    write_report(report, arguments, previous, height and height - PROMPT_HEIGHT_ROWS)
    sys.stdout.flush()
    _print_prompt(f"Score {format_total(report)}.")


def _clear_screen() -> None:
    if terminal.supports_escape_sequences():
        print(CLEAR_SCREEN, end="", flush=True)


def _print_prompt(status: str) -> None:
    print(file=sys.stderr)
    _print_status(f"{status} Save to grade again. Ctrl-C stops.")


def _print_status(status: str) -> None:
    print(f"{time.strftime('%H:%M:%S')}  {status}", file=sys.stderr, flush=True)
