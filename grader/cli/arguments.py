"""The options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from grader.assignments import BUILT_IN_ASSIGNMENTS
from grader.errors import GraderError
from grader.options import Options
lazy from grader.spec import Assignment

DEFAULTS = Options()
SCORE_DECIMALS = 9  # scores are compared after rounding, so 0.7 + 0.1 reaches a pass score of 0.8
_DEFAULT_MAXIMUM = 1e18  # finite, so that "inf" is rejected


def make_number_parser(
    number_type: Callable[[str], float], minimum: float, maximum: float = _DEFAULT_MAXIMUM
) -> Callable[[str], float]:
    """Return an argparse `type` that accepts a `number_type` from `minimum` to `maximum`."""
    type_name = "an integer" if number_type is int else "a number"
    if maximum == _DEFAULT_MAXIMUM:
        requirement = f"{type_name} of at least {minimum:g}"
    else:
        requirement = f"{type_name} from {minimum:g} to {maximum:,.0f}"

    def parse_number(text: str) -> float:
        try:
            value = number_type(text)
        except ValueError:
            value = None
        if value is None or not minimum <= value <= maximum:
            raise argparse.ArgumentTypeError(f"{text!r} is not {requirement}")
        return value

    return parse_number


def add_submission_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submission", type=Path, help="a .py, .ipynb or .m file, or a directory")


def add_assignment_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--assignment",
        default=DEFAULTS.assignment,
        metavar="NAME|FILE",
        help=f"{', '.join(BUILT_IN_ASSIGNMENTS)}, an instructor's .py file, or a student bundle"
        " (default: %(default)s)",
    )


def add_grading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `build_options` reads. Each `dest` is a field of `Options`."""
    add_assignment_option(parser)
    parser.add_argument(
        "--fixtures",
        type=Path,
        metavar="DIR",
        help="use the course's data and weight files (.mat) in DIR",
    )
    parser.add_argument(
        "--root",
        type=Path,
        metavar="DIR",
        help="the directory within which the submission may import"
        " (default: the git work tree, else the submission's directory)",
    )
    parser.add_argument(
        "--function",
        default="",
        metavar="NAME",
        help="the function to grade, or COST,GRADIENT if these are separate functions",
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="enforce the starter's contract: its names and arguments, any sizes, no side effects",
    )
    parser.add_argument(
        "--seed",
        type=make_number_parser(int, 0),
        metavar="N",
        help="the seed of the random test inputs (default: a hash of the submission)",
    )
    parser.add_argument(
        "--timeout",
        type=make_number_parser(float, 0.01, 86_400),
        default=DEFAULTS.timeout,
        metavar="SECONDS",
        help="the CPU time limit for one call of the submission (default: %(default)g)",
    )
    parser.add_argument(
        "--memory",
        type=make_number_parser(int, 64, 2**20),
        default=DEFAULTS.memory,
        metavar="MB",
        help="the memory limit for the submission (default: %(default)s)",
    )
    parser.add_argument(
        "--no-sandbox",
        dest="sandbox",
        action="store_false",
        help="let the submission access files and the network; resource limits still apply",
    )


def build_options(arguments: argparse.Namespace) -> Options:
    return Options(
        **{name: value for name, value in vars(arguments).items() if name in Options._fields}
    )


def add_lambda_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lambda",
        dest="lambda_",
        type=make_number_parser(float, 0, 1e6),
        default=1.0,
        metavar="X",
        help="the regularization strength (default: %(default)g)",
    )


def add_pass_score_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pass-score",
        type=make_number_parser(float, 0),
        metavar="N",
        help="exit with status 1 below this score (default: the maximum score)",
    )


def check_pass_score(pass_score: float | None, assignment: Assignment) -> None:
    """Raise GraderError if no submission to `assignment` can reach `pass_score`."""
    if pass_score is not None and not is_passing_score(assignment.max_score, pass_score):
        raise GraderError(
            f"--pass-score {pass_score:g} is above the maximum score of {assignment.max_score:g}."
        )


def is_passing_score(score: float, pass_score: float) -> bool:
    return round(score - pass_score, SCORE_DECIMALS) >= 0
