"""Exercise 4 of Andrew Ng's Machine Learning course: a 400-25-10 network on 5,000 digits."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from grader.arrays import Array
from grader.assignments.classifier import (
    CORRECT_HELPERS,
    HANDOUTS,
    Classifier,
    describe_error_region,
)
from grader.assignments.conventions.adapter import NetworkAdapter
from grader.assignments.log_guards import fit_log_guards
from grader.assignments.mistakes import list_classifier_mistakes
from grader.assignments.mistakes.backward import SIGMOID_MISTAKES
from grader.assignments.probes import (
    WARNING_TOLERANCE,
    build_course_size_fallback,
    build_example_count_fallback,
    draw_edge_probe,
    draw_small_probe,
    draw_warning_probe,
    get_digits_probe,
)
from grader.spec import Assignment, Draw, FallbackProbe, Function, Part, Probe
from grader.spec.positional import PositionalAdapter

STARTERS = Path(__file__).parent / "starters" / "ex4"
PARAMETERS = (
    "nn_params",
    "input_layer_size",
    "hidden_layer_size",
    "num_labels",
    "X",
    "y",
    "lambda_",
)
GRADIENT_OUTPUTS = ["Theta1_grad", "Theta2_grad"]
# The network and the example count of the course's checkNNGradients.
COURSE_CHECK_SIZES, COURSE_CHECK_EXAMPLE_COUNT = (3, 5, 3), 5
MAX_SIGMOID_INPUT = 8


def _build_typo_pattern(word: str) -> str:
    """Return a regex for `word` with at most one letter wrong, missing or transposed."""
    replacements = [f"{word[:index]}.?{word[index + 1 :]}" for index in range(len(word))]
    transpositions = [
        word[:index] + word[index + 1] + word[index] + word[index + 2 :]
        for index in range(len(word) - 1)
    ]
    return "|".join(replacements + transpositions)


# Other names of sigmoidGradient, in lower case and without underscores. "graph" and "grid" are
# one letter from "grad", but are not typos.
_GRADIENT = f"(?!graph|grid$)({_build_typo_pattern('grad')})"
_DERIVATIVE = f"({_GRADIENT}|der|prim|diff|dash|slope)[a-z]*"
_SIGMOID = "(sig[a-z]{0,6}|logistic|activation|g)(func(tion)?)?"
SIGMOID_GRADIENT_ALIASES = (
    f"(get|calc[a-z]*|compute)?{_SIGMOID}{_DERIVATIVE}|(d|{_DERIVATIVE})sig[a-z]*|sigmoid[dg]|dg"
)


def draw_network_probes(draw: Draw, is_penalised: bool) -> list[Probe]:
    fallback = build_course_size_fallback(draw, is_penalised)
    base_probe = draw_small_probe(draw, (4, 7, 3), 11, is_penalised, fallback=fallback)
    if draw.is_seeded:
        return [base_probe]

    # A fallback needs the same range of lambda as its probe, or it would excuse more than sizes.
    if is_penalised:
        fallback = build_course_size_fallback(draw, is_penalised, has_small_lambda=True)
    small_lambda_probe = draw_small_probe(
        draw, (8, 3, 6), 13, is_penalised, fallback=fallback, has_small_lambda=True
    )

    return [
        base_probe,
        small_lambda_probe,
        _draw_course_check_probe(draw, base_probe, is_penalised),
        draw_edge_probe(draw, base_probe, is_penalised),
        get_digits_probe(draw, is_penalised),
    ]


def _draw_course_check_probe(draw: Draw, base_probe: Probe, is_penalised: bool) -> Probe:
    """Return the sizes of the course's check with one class absent. Its fallback has them all."""
    sizes, m = COURSE_CHECK_SIZES, COURSE_CHECK_EXAMPLE_COUNT

    @cache
    def draw_all_classes() -> Probe:
        size_fallback = build_example_count_fallback(base_probe, sizes, m)
        return draw_warning_probe(Draw(draw.seed), sizes, m, is_penalised, size_fallback)

    fallback = FallbackProbe(
        draw_all_classes,
        code="needs-every-class",
        message="is right only when every class occurs in y.",
        line_pattern=r"unique|max *\(|set\(|get_dummies|Encoder|Binarizer",
        hint="Take the number of classes from the network, not from the values in y.",
    )
    return draw_warning_probe(draw, sizes, m, is_penalised, fallback, class_count=2)


def draw_sigmoid_probes(draw: Draw) -> list[Probe]:
    # The square matrix is first, since a mistaken matrix product runs on it and can be matched.
    square = Probe({"z": draw.signed(0.2, 4, (3, 3))}, "a 3×3 matrix")
    if draw.is_seeded:
        return [square]
    rectangular = Probe({"z": draw.signed(0.2, MAX_SIGMOID_INPUT, (4, 6))}, "a 4×6 matrix")
    rectangular.inputs["z"][0, :3] = 0, -MAX_SIGMOID_INPUT, MAX_SIGMOID_INPUT
    probes = [square, rectangular]
    for label, shape in (("a vector", (5,)), ("a single number", ())):
        matrix_fallback = FallbackProbe(
            lambda: rectangular,
            code="hardcoded-size",
            message=f"is right for a matrix, but not for {label}.",
        )
        probes.append(Probe({"z": draw.signed(0.2, 3, shape)}, label, fallback=matrix_fallback))
    integers = np.rint(rectangular.inputs["z"]).astype(np.int64)
    return [
        *probes,
        _build_integer_probe(integers, integers.astype(float), "a matrix of integers"),
        _build_integer_probe(0, 0.0, "the integer 0"),
    ]


def _build_integer_probe(z: Array | int, float_z: Array | float, label: str) -> Probe:
    """Return a probe that counts only if the function is right on `float_z`, which equals `z`."""
    float_probe = Probe({"z": float_z}, f"{label}, as floats", tolerance=WARNING_TOLERANCE)
    fallback = FallbackProbe(
        lambda: float_probe,
        code="dtype-dependent",
        message=f"is right for floats, but not for {label}.",
        line_pattern=r"_like *\(|dtype *= *\w+\.dtype|\.copy\(",
        hint="An array of integers truncates what is stored in it. Compute with floats.",
    )
    return Probe(
        {"z": z}, label, tolerance=WARNING_TOLERANCE, fallback=fallback, prerequisite=float_probe
    )


_reference = Classifier()
cost_function = Function(
    _reference.nnCostFunction,
    gradient_of=["thetas"],
    mistakes=list_classifier_mistakes(matrix_count=2),
    adapter=NetworkAdapter(PARAMETERS, STARTERS / "starter.py.txt"),
    fit_variants=fit_log_guards,
    correct_helpers=CORRECT_HELPERS,
    describe_error_region=describe_error_region,
)
sigmoid_gradient = Function(
    _reference.sigmoidGradient,
    outputs=["g"],
    mistakes=SIGMOID_MISTAKES,
    adapter=PositionalAdapter(SIGMOID_GRADIENT_ALIASES),
    correct_helpers=CORRECT_HELPERS,
)
draw_unpenalised = partial(draw_network_probes, is_penalised=False)
draw_penalised = partial(draw_network_probes, is_penalised=True)

assignment = Assignment(
    "ex4",
    [
        Part("feedforward", "Feedforward and cost", 30, cost_function, draw_unpenalised, ["J"]),
        Part(
            "regularized_cost",
            "Regularized cost",
            15,
            cost_function,
            draw_penalised,
            ["J"],
            builds_on="feedforward",
        ),
        Part("sigmoid_gradient", "Sigmoid gradient", 5, sigmoid_gradient, draw_sigmoid_probes),
        Part("backprop", "Backpropagation", 40, cost_function, draw_unpenalised, GRADIENT_OUTPUTS),
        Part(
            "regularized_gradient",
            "Regularized gradient",
            10,
            cost_function,
            draw_penalised,
            GRADIENT_OUTPUTS,
            builds_on="backprop",
        ),
    ],
    handouts=HANDOUTS,
    starters=STARTERS,
)
