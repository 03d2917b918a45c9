"""`grader explain`: derive backpropagation with numbers."""

import argparse
from pathlib import Path

lazy from rich.console import Console

from grader.cli import terminal
from grader.cli.arguments import add_grading_options, add_lambda_option, build_options
lazy from grader.learn.explain.explanation import ExplanationRequest, print_explanation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "submission", nargs="?", type=Path, help="set this solution's values beside them"
    )
    parser.add_argument(
        "--layers",
        type=_parse_integers,
        metavar="N,N,…",
        help="the units in each layer (default: 2,2,2,1, or what suits the submission)",
    )
    parser.add_argument(
        "--loss", choices=("cross-entropy", "squared-error"), help="default: the assignment's"
    )
    parser.add_argument(
        "--weight",
        type=_parse_integers,
        metavar="LAYER,TO,FROM",
        help="the weight to follow, from unit FROM of LAYER (0 is the bias) to unit TO of the next"
        " (default: 1,1,1, or the one whose gradient the submission has furthest off)",
    )
    add_lambda_option(parser)
    add_grading_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Return 1 if there is a submission that cannot be evaluated, else 0."""
    console = Console(width=terminal.get_width(), force_terminal=terminal.supports_color())
    request = ExplanationRequest(
        arguments.layers, arguments.loss, arguments.weight, arguments.lambda_
    )
    options = build_options(arguments)
    return 0 if print_explanation(console, request, arguments.submission, options) else 1


def _parse_integers(text: str) -> list[int]:
    """Parse integers separated by commas or hyphens, such as "2,4,3" or "2-4-3"."""
    try:
        return [int(field) for field in text.replace("-", ",").split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not whole numbers with commas") from None
