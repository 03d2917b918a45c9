"""`grader init`: write a starter file."""

import argparse
import os
import shlex
from pathlib import Path

from grader.cli.arguments import add_assignment_option
from grader.new_files import write_new_files
from grader.options import DEFAULT_ASSIGNMENT
lazy from grader.assignments.lookup import load_assignment
lazy from grader.learn.starters import build_starter_files
lazy from grader.render.wording import escape_control_characters

DEFAULT_FILE_NAME = "submission.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=_parse_path,
        default=DEFAULT_FILE_NAME,
        help="a directory, or a new .py, .ipynb or .m file: the suffix selects the language"
        " (default: %(default)s)",
    )
    add_assignment_option(parser)


def execute(arguments: argparse.Namespace) -> int:
    assignment = load_assignment(arguments.assignment).assignment
    files = build_starter_files(arguments.path, assignment, arguments.assignment)
    write_new_files({path: text.encode() for path, text in files.items()})
    command = ["grader", "run", str(arguments.path)]
    if arguments.assignment != DEFAULT_ASSIGNMENT:
        command += ["--assignment", arguments.assignment]
    message = (
        f"Wrote {', '.join(map(str, files))}. The task is in the comments.\n"
        f"To grade it each time that you save: {shlex.join(command)} --watch"
    )
    print(escape_control_characters(message))
    return 0


def _parse_path(text: str) -> Path:
    """Return the file to write. A trailing slash means a directory, even a new one."""
    is_directory = text.endswith(("/", os.sep)) or os.path.isdir(text)
    return Path(text, DEFAULT_FILE_NAME) if is_directory else Path(text)
