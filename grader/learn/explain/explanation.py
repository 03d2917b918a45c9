"""The steps of `grader explain`: choose a network, run any submission on it, and print both."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from grader.assignments.lookup import load_assignment
from grader.errors import GraderError
from grader.learn.explain.derivation import Derivation, Weight
from grader.learn.explain.derivation_renderer import DerivationRenderer
from grader.learn.explain.notations import SHALLOW_LAYER_COUNT, Notation, find_notation
from grader.learn.explain.submission_values import SubmissionValues
from grader.learn.objective import EvaluationError, Objective
from grader.learn.wrapping import wrap_paragraph
from grader.options import Options
from grader.pipeline import GradingResult, open_grading_session
from grader.render.wording import format_location
from grader.report import Finding
from grader.sandbox.launcher import Launcher

DEFAULT_SIZES = (2, 2, 2, 1)
# With a submission, the later layers differ in size, so that an array's shape identifies its layer.
SHALLOW_SIZES, DEEP_SIZES = (2, 4, 3), (2, 4, 3, 2)
# Before padding to the course's sizes. Outputs cannot be padded, since each adds to the cost.
UNPADDED_SIZES = (2, 4, 10)
DEFAULT_WEIGHT = Weight(layer=1, target=1, source=1)


class ExplanationRequest(NamedTuple):
    """The values of --layers, --loss, --weight and --lambda. None selects the default."""

    layer_sizes: Sequence[int] | None
    loss_name: str | None
    weight: Sequence[int] | None
    lambda_: float


def print_explanation(
    console: Console, request: ExplanationRequest, submission: Path | None, options: Options
) -> bool:
    """Print the derivation. Return False if there is a `submission` that cannot be evaluated."""
    assignment, assignment_files = load_assignment(options.assignment)
    notation = find_notation(assignment)

    def build_derivation(sizes: Sequence[int]) -> Derivation:
        loss_name = request.loss_name or notation.loss_name
        is_batched = notation.is_batched or not submission
        return Derivation(sizes, loss_name, request.lambda_, options.seed or 0, is_batched)

    if not submission:
        derivation = build_derivation(request.layer_sizes or DEFAULT_SIZES)
        weight = _select_weight(request, derivation, None)
        DerivationRenderer(console, derivation, None).print_sections(weight)
        return True

    derivation = build_derivation(_select_layer_sizes(request, notation))
    options = options._replace(assignment=assignment, hidden=assignment_files)
    with Launcher() as launcher, open_grading_session(launcher, submission, options) as result:
        if _has_hard_coded_sizes(result) and not request.layer_sizes:
            notation = notation.pad_to_course_sizes()
            derivation = build_derivation(UNPADDED_SIZES)
        findings = [_format_finding(finding) for finding in result.report.findings]
        submission_values, introduction = _evaluate_submission(
            result, notation, derivation, findings
        )
    weight = _select_weight(request, derivation, submission_values)
    _print_paragraphs(console, introduction)
    DerivationRenderer(console, derivation, submission_values).print_sections(weight)
    # The findings are repeated, since the derivation scrolls the introduction off the screen.
    _print_paragraphs(console, findings)
    return submission_values is not None


def _select_layer_sizes(request: ExplanationRequest, notation: Notation) -> Sequence[int]:
    """Return the sizes for a submission. Raise GraderError if `request` does not fit `notation`."""
    if request.loss_name not in (None, notation.loss_name):
        raise GraderError(
            f"This assignment's loss is {notation.loss_name}."
            " Leave out --loss, or give --assignment."
        )
    sizes = request.layer_sizes or (DEEP_SIZES if notation.is_deep else SHALLOW_SIZES)
    if not notation.is_deep and len(sizes) != SHALLOW_LAYER_COUNT:
        raise GraderError(
            "This assignment has one hidden layer. Give --layers three sizes, or --assignment deep."
        )
    if not notation.is_deep and notation.is_batched and sizes[-1] == 1:
        raise GraderError("This assignment has an output for each class, so it needs at least 2.")
    return sizes


def _select_weight(
    request: ExplanationRequest, derivation: Derivation, submission_values: SubmissionValues | None
) -> Weight:
    if request.weight:
        return derivation.parse_weight(request.weight)
    worst_weight = submission_values.find_worst_weight() if submission_values else None
    return worst_weight or DEFAULT_WEIGHT


def _has_hard_coded_sizes(result: GradingResult) -> bool:
    """Return whether grading had to use fallback probes, which have the course's sizes."""
    bindings = (mark.binding for mark in result.marks if mark.part.function.gradient_of)
    return any(binding and binding.depth for binding in bindings)


def _evaluate_submission(
    result: GradingResult, notation: Notation, derivation: Derivation, findings: Sequence[str]
) -> tuple[SubmissionValues | None, list[str]]:
    """Return the submission's values, if it runs, and the paragraphs before the derivation."""
    if not result.marks:
        return None, list(findings)
    objective = Objective(result.marks, notation.function, is_penalised=bool(derivation.lambda_))
    paragraphs = [objective.fault_message or "Your cost and gradient are right.", *findings]
    if not (objective.cost_function or objective.gradient_function):
        return None, paragraphs
    try:
        submission_values = SubmissionValues(objective, notation, derivation)
    except EvaluationError as error:
        return None, [*paragraphs, f"It does not run on the network below. {error}"]
    if notation.padded_sizes:
        paragraphs.append("It gets the network below padded with zeros to the course's sizes.")
    if not submission_values.is_traced:
        paragraphs.append("Only its results are shown: the values inside it could not be followed.")
    if not notation.is_batched:
        paragraphs.append(
            "Below, Theta1 is −gamma beside Vᵀ, Theta2 is −theta beside Wᵀ, and J is E."
        )
    return submission_values, paragraphs


def _format_finding(finding: Finding) -> str:
    location, text = format_location(finding), f"{finding.message} {finding.trace}"
    return f"{location}: {text}" if location else text


def _print_paragraphs(console: Console, paragraphs: Sequence[str]) -> None:
    for paragraph in paragraphs:
        console.print(Text(wrap_paragraph(paragraph, console.width) + "\n"))
