"""`grader export`: write an autograder for a platform, or a bundle for students."""

import argparse
from functools import partial
from pathlib import Path

from grader.cli.arguments import (
    add_assignment_option,
    add_grading_options,
    add_pass_score_option,
    build_options,
    check_pass_score,
    make_number_parser,
)
lazy from grader.export.classroom50 import export_bundle
lazy from grader.export.github import export_workflow
lazy from grader.export.gradescope import export_autograder
lazy from grader.export.job import build_grading_job
lazy from grader.export.student import export_student_bundle
lazy from grader.render.wording import escape_control_characters

# Gradescope provides 768 MB by default, of which the judge and an idle worker need a part.
_GRADESCOPE_MEMORY_MB = 512
_DEFAULT_TIMEOUT_MINUTES = 10  # Gradescope's default
_MAX_LISTED_FILES = 10
_MIN_TIMEOUT_MINUTES = 0.01
_MAX_GRADESCOPE_MINUTES = 40
_MAX_GITHUB_MINUTES = 360  # the longest job on its runners, which Classroom 50 uses too


def add_arguments(parser: argparse.ArgumentParser) -> None:
    platforms = parser.add_subparsers(dest="platform", metavar="PLATFORM", required=True)
    add_platform = partial(platforms.add_parser, formatter_class=parser.formatter_class)

    gradescope_parser = add_platform("gradescope", help="a zip to upload as the autograder")
    _add_common_options(gradescope_parser, "autograder.zip", _MAX_GRADESCOPE_MINUTES)
    gradescope_parser.set_defaults(memory=_GRADESCOPE_MEMORY_MB, pass_score=None)

    github_parser = add_platform("github", help="a workflow, and a directory of its files")
    _add_common_options(github_parser, ".github/workflows/grade.yml", _MAX_GITHUB_MINUTES)
    add_pass_score_option(github_parser)

    classroom_parser = add_platform("classroom50", help="a directory for the config repository")
    _add_common_options(classroom_parser, "autograder", _MAX_GITHUB_MINUTES)
    classroom_parser.set_defaults(pass_score=None)

    student_parser = add_platform("student", help="a bundle for students, without the solution")
    add_assignment_option(student_parser)
    student_parser.add_argument(
        "--output",
        type=Path,
        default="assignment.zip",
        metavar="BUNDLE",
        help="where to write it (default: %(default)s)",
    )


def _add_common_options(
    parser: argparse.ArgumentParser, default_output: str, max_minutes: int
) -> None:
    parser.add_argument(
        "--output",
        type=Path,
        default=default_output,
        metavar="PATH",
        help="where to write it (default: %(default)s)",
    )
    parser.add_argument(
        "--submission",
        type=Path,
        default=".",
        metavar="PATH",
        help="the file or directory to grade in each upload or repository (default: all of it)",
    )
    parser.add_argument(
        "--include",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a data file that your assignment reads, if it is not found; may be repeated",
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="a further package to install, such as numba; may be repeated",
    )
    parser.add_argument(
        "--minutes",
        type=make_number_parser(float, _MIN_TIMEOUT_MINUTES, max_minutes),
        default=_DEFAULT_TIMEOUT_MINUTES,
        metavar="N",
        help=f"the platform's timeout for a submission, up to {max_minutes} (default: %(default)s)",
    )
    add_grading_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    if arguments.platform == "student":
        instructions = export_student_bundle(arguments.assignment, arguments.output)
        print(escape_control_characters(instructions))
        return 0
    options = build_options(arguments)
    job = build_grading_job(
        options, arguments.submission, arguments.include, arguments.require, arguments.minutes
    )
    check_pass_score(arguments.pass_score, job.assignment)
    if arguments.platform == "gradescope":
        instructions = export_autograder(job, arguments.output)
    elif arguments.platform == "github":
        instructions = export_workflow(job, arguments.output, arguments.pass_score)
    else:
        instructions = export_bundle(job, arguments.output)
    if job.data_files:
        names = ", ".join(file.name for file in job.data_files[:_MAX_LISTED_FILES])
        ellipsis = ", …" if len(job.data_files) > _MAX_LISTED_FILES else ""
        instructions += f"\nThe assignment's data is included: {names}{ellipsis}"
    print(escape_control_characters(instructions))
    return 0
