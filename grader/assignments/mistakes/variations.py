"""The building blocks of a mistake's definition.

A variation replaces a step of the reference, and is called as
`variation(original_step, *arguments)`.
"""

from collections.abc import Callable, Mapping
from math import isclose, log
from typing import Any

from grader.arrays import Array, Inputs
from grader.spec import Mistake

type Step = Callable[..., Any]
type Variant = Mapping[str, Step]  # variations by the name of their step


def define_mistake(
    code: str, message: str, hint: str, *variants: Variant, condition_input: str = ""
) -> list[Mistake]:
    """Return a `Mistake` for each of the `variants`: the ways to make what is one finding."""
    return [
        Mistake(code, message, hint, variant, condition_input=condition_input)
        for variant in variants
    ]


def format_classifier_factor(factor: float, inputs: Inputs) -> str:
    """Return `factor` as a formula such as "1/m" if one matches, or else as a number."""
    m, class_count = len(inputs["X"]), len(inputs["thetas"][-1])
    formulas = {
        "m": m,
        "1/m": 1 / m,
        "2m": 2 * m,
        "m/2": m / 2,
        "m²": m**2,
        "2m²": 2 * m**2,
        "4m²": 4 * m**2,
        "1/(2m)": 1 / (2 * m),
        "1/2": 1 / 2,
        "m/(m−1)": m / (m - 1),
        "m/(m+1)": m / (m + 1),
        "1/K (K is the number of classes)": 1 / class_count,
        "K (the number of classes)": class_count,
        "1/ln 10 (a logarithm to base 10)": 1 / log(10),
        "1/ln 2 (a logarithm to base 2)": 1 / log(2),
    }
    sign = "−" if factor < 0 else ""
    for formula, value in formulas.items():
        if isclose(abs(factor), value, rel_tol=1e-4):
            return sign + formula
    return f"{sign}{abs(factor):.4g}"


def define_scale_mistake(
    code: str,
    message: str,
    hint: str,
    step_name: str,
    describe_factor: Callable[[float, Inputs], str] = format_classifier_factor,
) -> Mistake:
    """Return a mistake that multiplies one step's result by a fitted `{factor}`."""
    steps = {step_name: lambda original_step, *arguments: original_step(*arguments)}
    return Mistake(code, message, hint, steps, describe_factor=describe_factor)


def replace_step(replacement: Step) -> Step:
    """Return a variation that calls `replacement` with the step's arguments."""
    return lambda original_step, *arguments: replacement(*arguments)


def map_result(transform: Step) -> Step:
    """Return a variation that applies `transform` to the step's result."""
    return lambda original_step, *arguments: transform(original_step(*arguments))


def zero_result(index: Any) -> Step:
    """Return a variation that sets `index` of the step's result to 0."""
    return map_result(lambda result: zero_entries(result, index))


def reorder_result(unroll_order: Any, reshape_order: Any) -> Step:
    """Return a variation that unrolls the step's matrix in one order and reshapes it in another."""
    return map_result(
        lambda matrix: matrix.ravel(unroll_order).reshape(matrix.shape, order=reshape_order)
    )


def zero_entries(matrix: Array, index: Any) -> Array:
    """Return a copy of `matrix` with `index` set to 0."""
    result = matrix.copy()
    result[index] = 0
    return result
