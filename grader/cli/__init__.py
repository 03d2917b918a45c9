"""The entry point of the `grader` command.

Each name in `COMMANDS` is a module of this package with `add_arguments(parser)` and
`execute(arguments) -> int`. Those modules import NumPy only when `execute` runs.
"""

import gc
import os
import sys
lazy import argparse
lazy from contextlib import nullcontext
lazy from functools import partial
lazy from importlib import import_module
lazy from typing import NoReturn

from grader import __version__
from grader.cli import terminal
from grader.errors import GraderError
from grader.sandbox.launcher import OCTAVE_MODULES, Launcher

COMMANDS = {
    "run": "grade one submission",
    "batch": "grade a whole class",
    "init": "write a starter file",
    "explain": "derive backpropagation with numbers",
    "debug": "repeat the smallest failing call in a debugger",
    "train": "train the network on the digits with your own function",
    "export": "write an autograder for a platform, or a bundle for students",
}
EXIT_ERROR = 2  # the exit status for a usage error or an internal error; 1 means a low score
EXIT_INTERRUPTED = 130
BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")


def main() -> NoReturn:
    # The matrices are small, so more BLAS threads only add overhead and occupy the worker's core.
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
    # A short run allocates little besides modules, so frequent collections would free nothing.
    gc.set_threshold(100_000)
    terminal.configure_streams()
    try:
        exit_status = run_command(sys.argv[1:])
    except SystemExit as request:
        # From argparse. The interpreter's shutdown would print an error if stdout is a closed pipe.
        exit_status = request.code if isinstance(request.code, int) else EXIT_ERROR
    terminal.flush_streams()
    # Skip the interpreter's shutdown: with NumPy loaded, it takes a tenth as long as grading.
    os._exit(exit_status)


def run_command(argv: list[str]) -> int:
    """Run the command that `argv` names. Return its exit status, and print any error."""
    try:
        # The worker is the slowest to become ready, so it starts before `argv` is even parsed.
        with _create_launcher(argv) if _is_single_run(argv) else nullcontext() as launcher:
            return _dispatch_command(argv, launcher)
    except GraderError as error:
        terminal.print_error(str(error))
    except BrokenPipeError:
        pass  # the reader closed the pipe, as `head` does
    except OSError as error:
        terminal.print_error(
            f"{error.filename}: {error.strerror}." if error.filename else str(error)
        )
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception:
        # An uncaught exception would exit with status 1, which means a score below --pass-score.
        sys.excepthook(*sys.exc_info())
        terminal.print_error("This is an internal error of the grader, not of the submission.")
    return EXIT_ERROR


def _is_single_run(argv: list[str]) -> bool:
    return argv[:1] == ["run"] and {"--watch", "--help", "-h"}.isdisjoint(argv)


def _create_launcher(argv: list[str]) -> Launcher:
    """Return a launcher that is ready sooner for Octave if `argv` is `run FILE.m ...`."""
    path = "".join(argv[1:2])
    is_octave = path.lower().endswith(".m") and os.path.isfile(path)
    if is_octave:
        return Launcher(preload=("grader.worker.deferred_imports", *OCTAVE_MODULES))
    return Launcher()


def _dispatch_command(argv: list[str], launcher: Launcher | None) -> int:
    parser = _build_parser(argv[0] if argv else None)
    if not argv:
        parser.print_help(sys.stderr)
        return EXIT_ERROR
    parser.set_defaults(launcher=launcher)
    arguments = parser.parse_args(argv)
    if launcher:
        import_module("grader.lazy_numpy")
    return int(arguments.execute(arguments))


def _build_parser(selected_command: str | None) -> argparse.ArgumentParser:
    """Return a parser that lists every command, importing only `selected_command`'s module."""
    # Without a width, argparse imports shutil and its compression modules to detect one.
    formatter_class = partial(argparse.HelpFormatter, width=terminal.get_width())
    parser = argparse.ArgumentParser(
        "grader",
        description="Grade hand-written backpropagation: name the mistake, and point at its line.",
        formatter_class=formatter_class,
    )
    parser.add_argument("--version", action="version", version=f"backprop-grader {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=formatter_class,
        )
        if name == selected_command:
            module = import_module(f"grader.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(execute=module.execute)
    return parser
