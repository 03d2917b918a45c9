"""The options --format and --output: where a report is written, and in which format."""

import argparse
import sys
from pathlib import Path
lazy import shlex

from grader.cli import terminal
from grader.cli.arguments import DEFAULTS, build_options, check_pass_score
from grader.errors import GraderError, UsageError
from grader.options import Options
from grader.paths import SUFFIXES
from grader.render import render
from grader.render.ci_commands import escape_ci_commands
from grader.render.formats import FORMATS
lazy from grader.assignments.lookup import load_assignment
lazy from grader.render import text
lazy from grader.render.wording import list_debuggable_findings
lazy from grader.report import Report, build_unmarked_report
lazy from grader.spec import Assignment
lazy from grader.submission import find_root

# The suffixes of submissions, assignments, fixtures, gradebooks and downloads, and of no report.
INPUT_SUFFIXES = (*SUFFIXES, ".mat", ".npy", ".csv", ".xlsx", ".zip")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (default: inferred from the suffix of --output, else text)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write the report to FILE in that format, and to standard output as text",
    )
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="also show how the code was called, the weights, the protections and the seed",
    )


def check_output_path(output: Path, submission: Path) -> None:
    """Raise GraderError if `output` is a directory, or if writing it could destroy an input."""
    if output.is_dir():
        raise GraderError(f"--output {output} is a directory. Name a file.")
    if output.exists() and submission.exists() and output.samefile(submission):
        raise GraderError(f"--output {output} would overwrite the submission.")
    for path in (output, output.resolve()):  # `output` may be a symbolic link
        if path.suffix.lower() in INPUT_SUFFIXES:
            raise GraderError(
                f"--output {output} is a {path.suffix} file:"
                " a report may not overwrite code or data."
            )


def build_run_options(arguments: argparse.Namespace) -> Options:
    """Hide --output in a graded directory: an earlier report there is not the learner's work."""
    options, output = build_options(arguments), arguments.output
    if output and output.resolve().is_relative_to(arguments.submission.resolve()):
        return options._replace(hidden=(output.resolve(),))
    return options


def load_run_assignment(arguments: argparse.Namespace) -> Assignment:
    """Return --assignment. Raise GraderError if the parts in --format cannot reach --pass-score."""
    assignment = load_assignment(arguments.assignment).assignment
    is_for_students = FORMATS[arguments.format].is_for_students
    shown = assignment.without_hidden_parts if is_for_students else assignment
    check_pass_score(arguments.pass_score, shown)
    return assignment


def write_report(
    report: Report,
    arguments: argparse.Namespace,
    previous: Report | None = None,
    max_height: int | None = None,
) -> None:
    """Write `report` to --output and standard output. See `text.Settings` for the rest."""
    if arguments.output:
        _save_report(report, arguments)
    if arguments.output or arguments.format == "text":
        settings = text.Settings(
            use_color=terminal.supports_color(),
            width=terminal.get_width(),
            max_height=max_height,
            is_verbose=arguments.verbose,
            previous=previous,
            debug_command=_format_debug_command(report, arguments),
        )
        document = text.render(report, settings)
        sys.stdout.write(escape_ci_commands(document, FORMATS["text"].escape_format))
    else:
        _print_report(report, arguments.format, arguments)


def write_unmarked_report(
    error: GraderError, assignment: Assignment, arguments: argparse.Namespace
) -> None:
    """Give a CI platform the reason for no mark, and leave no earlier score in --output."""
    if isinstance(error, UsageError):
        return
    report = build_unmarked_report(assignment.name, str(arguments.submission), error)
    output_format = FORMATS[arguments.format]
    if output_format.unmarked_format:
        # A link may be /dev/stdout, which must stay.
        if arguments.output and arguments.output.is_file() and not arguments.output.is_symlink():
            arguments.output.unlink()
        _print_report(report, output_format.unmarked_format, arguments)
    elif arguments.output:
        _save_report(report, arguments)
    elif output_format.is_for_ci:
        _print_report(report, arguments.format, arguments)


def _format_debug_command(report: Report, arguments: argparse.Namespace) -> str:
    """Return the command that debugs the first error, with the options that affect the call."""
    if not list_debuggable_findings(report):
        return ""
    words = ["grader", "debug", *(["--strict"] if arguments.strict else [])]
    for name in ("assignment", "function", "root", "fixtures"):
        if (value := getattr(arguments, name)) != getattr(DEFAULTS, name):
            words.append(f"--{name}={value}")
    submission = str(arguments.submission)
    return shlex.join([*words, f"./{submission}" if submission.startswith("-") else submission])


def _save_report(report: Report, arguments: argparse.Namespace) -> None:
    content = _publish_report(report, arguments.format, arguments).encode()
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_bytes(content)


def _print_report(report: Report, format_name: str, arguments: argparse.Namespace) -> None:
    document = _publish_report(report, format_name, arguments)
    sys.stdout.write(escape_ci_commands(document, FORMATS[format_name].escape_format))


def _publish_report(report: Report, format_name: str, arguments: argparse.Namespace) -> str:
    """Return `report` in `format_name`, through the format's `publish` function if it has one."""
    if format_name == "text":
        return text.render(report, text.Settings(is_verbose=arguments.verbose))
    publish = FORMATS[format_name].publish
    if publish is None:
        return render(report, format_name)
    # A report without a mark names no file, and has no root.
    root = Path.cwd()
    if any(finding.file for finding in report.findings):
        root = find_root(arguments.submission, Path(report.submission), arguments.root)
    return publish(report, root)
