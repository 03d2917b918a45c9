"""`grader debug`: repeat the smallest failing call of a submission in a debugger."""

import argparse
import sys

from grader.cli import terminal
from grader.cli.arguments import add_grading_options, add_submission_argument, build_options
from grader.sandbox.launcher import Launcher
lazy from grader.assignments.lookup import load_assignment
lazy from grader.learn.debug import octave_debugger, python_debugger
lazy from grader.learn.debug.failing_call import FailingCall, describe_call, find_failing_call
lazy from grader.load.python import load_program
lazy from grader.pipeline import build_load_request, open_grading_session
lazy from grader.render import text
lazy from grader.render.wording import escape_control_characters
lazy from grader.submission import find_root
lazy from grader.worker.sources import SourceTree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The debugger runs the submission outside the sandbox: use it on your own code."
    add_submission_argument(parser)
    parser.add_argument(
        "--part",
        metavar="N|ID",
        help="the part to debug (default: that of the first error)",
    )
    add_grading_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Return 1 if a part is lost without a call that could be debugged, else 0."""
    options = build_options(arguments)
    with (
        Launcher() as launcher,
        open_grading_session(launcher, arguments.submission, options) as grading,
    ):
        call = find_failing_call(grading, arguments.part)
    report = grading.report
    settings = text.Settings(terminal.supports_color(), terminal.get_width())
    if not call:
        print(text.render(report, settings), "There is no failing call to debug.", sep="\n")
        return int(report.score < report.max_score)

    print(text.render_finding(report, call.finding, settings))
    _print_introduction(call)
    file, assignment = grading.files[0], load_assignment(options.assignment).assignment
    root = find_root(arguments.submission, file, arguments.root)
    if call.signature.is_octave:
        octave_debugger.debug_octave_call(call, root, grading.files, assignment.handouts)
    else:
        sources = SourceTree(file, root)
        request = build_load_request(assignment, options)
        python_debugger.debug_python_call(call, load_program(sources.entry, sources, request))
    return 0


def _print_introduction(call: FailingCall) -> None:
    commands = octave_debugger.COMMANDS if call.signature.is_octave else python_debugger.COMMANDS
    lines = [*describe_call(call), "", "Your code now runs outside the sandbox.", commands]
    print(escape_control_characters("\n".join(lines)))
    sys.stdout.flush()  # before Octave writes to the same descriptor
