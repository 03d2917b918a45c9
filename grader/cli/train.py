"""`grader train`: train the network on the digits with a submission's cost and gradient."""

import argparse
from pathlib import Path

from grader.cli import terminal
from grader.cli.arguments import (
    add_grading_options,
    add_lambda_option,
    add_submission_argument,
    build_options,
    make_number_parser,
)
from grader.errors import GraderError
from grader.sandbox.launcher import Launcher
lazy from grader.assignments.course_files import load_dataset
lazy from grader.assignments.digits import Digits
lazy from grader.assignments.lookup import load_assignment
lazy from grader.learn.objective import EvaluationError, Objective
lazy from grader.learn.train.training import find_classifier_function, train_network
lazy from grader.learn.train.training_page import render_training_page
lazy from grader.learn.wrapping import wrap_paragraph
lazy from grader.pipeline import GradingResult, open_grading_session
lazy from grader.render import text
lazy from grader.render.ci_commands import escape_ci_commands

MAX_ITERATIONS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_submission_argument(parser)
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write an HTML page with the learning curve, the hidden units and misread digits",
    )
    parser.add_argument(
        "--iterations",
        type=make_number_parser(int, 1, MAX_ITERATIONS),
        default=50,
        metavar="N",
        help="of the optimiser (default: %(default)s)",
    )
    add_lambda_option(parser)
    add_grading_options(parser)


def execute(arguments: argparse.Namespace) -> int:
    """Return 0 if the network was trained with a correct cost and gradient, else 1."""
    output = arguments.output
    if output and (output.resolve().suffix.lower() not in (".html", ".htm") or output.is_dir()):
        raise GraderError(f"--output {output} must name an .html file.")
    # The launcher comes first, since its fork server must start before NumPy is imported.
    with (
        Launcher() as launcher,
        open_grading_session(launcher, arguments.submission, build_options(arguments)) as result,
    ):
        return 0 if _train_submission(result, arguments) else 1


def _train_submission(result: GradingResult, arguments: argparse.Namespace) -> bool:
    """Print any fault, then train. Return whether the submission is correct and never failed."""
    report = result.report
    objective, fault_message = None, "The submission could not be read."
    if result.marks:
        function = find_classifier_function(load_assignment(arguments.assignment).assignment)
        objective = Objective(result.marks, function, is_penalised=bool(arguments.lambda_))
        fault_message = objective.fault_message
    if fault_message:
        report_text = text.render(
            report, text.Settings(terminal.supports_color(), terminal.get_width())
        )
        print(fault_message, escape_ci_commands(report_text), sep="\n\n")
    if not (objective and objective.cost_function and objective.gradient_function):
        _print_paragraph("Training needs both a cost and a gradient.")
        return False
    _print_paragraph(
        "Training with it all the same." if fault_message else "Your cost and gradient are right."
    )

    dataset = load_dataset(arguments.fixtures, None)
    digits = Digits(dataset.X, dataset.y)
    try:
        training = train_network(
            objective, digits, arguments.lambda_, arguments.iterations, report.seed
        )
    except EvaluationError as error:
        _print_paragraph(f"Training could not start. {error}")
        return False
    _print_paragraph(training.format_summary())
    if output := arguments.output:
        output.parent.mkdir(parents=True, exist_ok=True)
        page = render_training_page(training, digits, report, fault_message)
        output.write_text(page, encoding="utf-8")
        _print_paragraph(f"The learning curve and the pictures are in {output}.")
    else:
        _print_paragraph(
            "Add --output training.html to see the learning curve and what it has learnt."
        )
    return not (fault_message or training.is_aborted)


def _print_paragraph(text: str) -> None:
    print(wrap_paragraph(text, terminal.get_width()), flush=True)
