"""The checks that an instructor's parts must pass before anyone is graded by them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.arrays import Inputs, list_arrays
from grader.comparison import MATCH_TOLERANCE, outputs_agree
from grader.sandbox import wire
from grader.spec import Draw, Function, Part, Probe
from grader.spec.draw import FIXED_SEED
from grader.spec.errors import (
    AssignmentValidationError,
    get_instructor_code,
    wrap_assignment_errors,
)
from grader.spec.gradients import check_gradient_outputs


def validate_parts(parts: Sequence[Part]) -> None:
    """Raise InvalidAssignmentError. An error that only another seed causes is raised in grading."""
    validated_probes: dict[object, list[Probe]] = {}
    for part in parts:
        function, key = part.function, (part.probes, part.function)
        code = get_instructor_code(function.reference) or get_instructor_code(part.probes)
        with np.errstate(all="ignore"), wrap_assignment_errors(code, function.name):
            if key not in validated_probes:
                validated_probes[key] = _draw_repeatable_probes(part)
                for probe in validated_probes[key]:
                    _validate_reference(function, probe)
            judged_names = [
                *part.select_outputs(function.get_expected(probe))
                for probe in validated_probes[key]
            ]
            if not judged_names:
                raise AssignmentValidationError(
                    f"{part.id} judges none of the outputs of {function.name}"
                )


def _draw_repeatable_probes(part: Part) -> list[Probe]:
    draws = [part.draw_probes(Draw(FIXED_SEED)) for _ in range(2)]
    with wrap_assignment_errors(get_instructor_code(part.probes), part.id):
        try:
            first, second = ([_encode_inputs(probe) for probe in probes] for probes in draws)
        except (TypeError, wire.MessageTooLargeError) as error:
            raise AssignmentValidationError(
                f"an input of {part.id} cannot be passed to a submission: {error}"
            ) from error
        if first != second:
            raise AssignmentValidationError(
                f"the inputs of {part.id} vary for one seed; take all random numbers from `draw`"
            )
    return draws[0]


def _encode_inputs(probe: Probe) -> bytes:
    return wire.encode_to_bytes(dict(probe.inputs))


def _validate_reference(function: Function, probe: Probe) -> None:
    expected = function.get_expected(probe)
    if not outputs_agree(function.evaluate(probe.inputs), expected, expected, MATCH_TOLERANCE):
        raise AssignmentValidationError(
            f"{function.name} returns other values each time, for the same arguments"
        )
    if function.gradient_of:
        _validate_gradient(function, probe)


def _validate_gradient(function: Function, probe: Probe) -> None:
    expected = function.get_expected(probe)
    cost_name, *gradient_names = expected
    if missing_names := [name for name in function.gradient_of if name not in probe.inputs]:
        raise AssignmentValidationError(
            f"gradient_of names {missing_names[0]}, which is not among the inputs drawn"
        )
    variables = list_arrays([probe.inputs[name] for name in function.gradient_of])
    variable_size = sum(array.size for array in variables)
    gradient_sizes = np.cumsum([expected[name].size for name in gradient_names])
    if expected[cost_name].size != 1 or variable_size not in gradient_sizes:
        raise AssignmentValidationError(
            f"with gradient_of, {function.name} must return one number, and then a gradient"
            f" for each of {', '.join(function.gradient_of)}"
        )

    def evaluate_cost(inputs: Inputs) -> Any:
        try:
            return function.evaluate(inputs)[cost_name]
        except Exception:  # the finite-difference step left the reference's domain
            return np.nan

    check = check_gradient_outputs(
        function, probe.inputs, expected, lambda points: list(map(evaluate_cost, points))
    )
    if check.verdict == "wrong":
        raise AssignmentValidationError(
            f"the gradient of {function.name} fails the check on {probe.label}. {check}"
        )
