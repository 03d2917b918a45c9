"""`grader run`: grade one submission, write its report, and exit with pass or fail."""

import argparse

from grader.cli.arguments import (
    add_grading_options,
    add_pass_score_option,
    add_submission_argument,
    is_passing_score,
)
from grader.cli.output import (
    add_output_options,
    build_run_options,
    check_output_path,
    load_run_assignment,
    write_report,
    write_unmarked_report,
)
from grader.errors import GraderError
from grader.render.formats import FORMATS, infer_format, select_shown_parts
from grader.sandbox.launcher import Launcher
lazy from grader.cli.watch import watch_submission
lazy from grader.pipeline import grade_path
lazy from grader.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_submission_argument(parser)
    add_output_options(parser)
    add_pass_score_option(parser)
    parser.add_argument("--watch", action="store_true", help="grade again on every save")
    add_grading_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Return 0 if the submission reaches the pass score, else 1."""
    arguments.format = arguments.format or infer_format(arguments.output)
    if arguments.output:
        check_output_path(arguments.output, arguments.submission)
    if arguments.watch:
        return watch_submission(arguments)
    # `grader.cli.run_command` has normally started the launcher already. Its worker imports NumPy
    # on one core while the lazy imports of `_grade_submission` import it on another.
    with arguments.launcher or Launcher() as launcher:
        report = select_shown_parts(_grade_submission(launcher, arguments), arguments.format)
    write_report(report, arguments)
    return 0 if is_passing_score(report.score, _get_pass_score(report, arguments)) else 1


def _grade_submission(launcher: Launcher, arguments: argparse.Namespace) -> Report:
    options, assignment = build_run_options(arguments), load_run_assignment(arguments)
    try:
        return grade_path(launcher, arguments.submission, options)
    except GraderError as error:
        write_unmarked_report(error, assignment, arguments)
        raise


def _get_pass_score(report: Report, arguments: argparse.Namespace) -> float:
    """Return --pass-score, else the format's default, else the maximum score."""
    if arguments.pass_score is not None:
        return float(arguments.pass_score)
    format_default = FORMATS[arguments.format].default_pass_score
    return report.max_score if format_default is None else format_default
