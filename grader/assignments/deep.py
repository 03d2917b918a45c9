"""The cost and gradient of ex4, for any list of layer sizes."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from grader.arrays import Outputs
from grader.assignments.classifier import (
    CORRECT_HELPERS,
    HANDOUTS,
    Classifier,
    describe_error_region,
)
from grader.assignments.conventions.adapter import NetworkAdapter
from grader.assignments.log_guards import fit_log_guards
from grader.assignments.mistakes import DELTA_STEPS, list_deep_mistakes
from grader.assignments.network import format_layer_sizes, get_layer_sizes
from grader.assignments.probes import draw_edge_probe, draw_small_probe, get_digits_probe
from grader.spec import Assignment, Draw, FallbackProbe, Function, Mistake, Part, Probe

STARTERS = Path(__file__).parent / "starters" / "deep"
PARAMETERS = ("nn_params", "layer_sizes", "X", "y", "lambda_")
# Equal sizes come last: with them a wrong layer index gives wrong values, where it would raise.
MULTICLASS_SIZES = ((5, 6, 7, 4, 3), (4, 6, 3), (3, 4, 4, 4, 4, 4, 4))
BINARY_SIZES = ((2, 2, 2, 1), (3, 5, 1))
NO_HIDDEN_LAYER_SIZES = (4, 3)
EXAMPLE_COUNT = 11
# In a matrix of six entries, the examples' gradients can cancel down to float32 rounding error.
MIN_BINARY_GRADIENT_NORM = 0.003
# Slices of the outputs J, Theta1_grad, Theta2_grad, …
OUTPUT_GRADIENT, HIDDEN_GRADIENTS, ALL_GRADIENTS = slice(-1, None), slice(1, -1), slice(1, None)


def draw_network_probes(draw: Draw, is_penalised: bool) -> list[Probe]:
    if draw.is_seeded:
        return [draw_small_probe(draw, MULTICLASS_SIZES[0], EXAMPLE_COUNT, is_penalised)]
    probes = [
        draw_small_probe(draw, sizes, EXAMPLE_COUNT, is_penalised) for sizes in MULTICLASS_SIZES
    ]
    fallback = FallbackProbe(
        lambda: probes[0], code="hardcoded-size", message="is right only with a hidden layer."
    )
    shallow_probe = draw_small_probe(
        draw, NO_HIDDEN_LAYER_SIZES, EXAMPLE_COUNT, is_penalised, fallback=fallback
    )
    edge_probe = draw_edge_probe(draw, probes[0], is_penalised)
    digits_probe = _copy_as_unreported(get_digits_probe(draw, is_penalised))
    return [*probes, shallow_probe, edge_probe, digits_probe]


@lru_cache(4)
def _copy_as_unreported(probe: Probe) -> Probe:
    """Drop `is_reported`, so that the report quotes the same deep network as its findings."""
    return Probe(probe.inputs, probe.label)


def draw_binary_probes(draw: Draw) -> list[Probe]:
    if draw.is_seeded:
        return [_draw_probe_with_large_gradient(draw, BINARY_SIZES[0])]
    probes = [_draw_probe_with_large_gradient(draw, sizes) for sizes in BINARY_SIZES]
    penalised = draw_small_probe(draw, BINARY_SIZES[0], EXAMPLE_COUNT, is_penalised=True)
    # A penalty that is also wrong with several outputs costs only the parts for the penalty.
    penalised.prerequisite = draw_small_probe(
        draw, MULTICLASS_SIZES[0], EXAMPLE_COUNT, is_penalised=True
    )
    return [*probes, penalised]


def _draw_probe_with_large_gradient(draw: Draw, sizes: tuple[int, ...]) -> Probe:
    while True:
        probe = draw_small_probe(draw, sizes, EXAMPLE_COUNT, is_penalised=False)
        outputs = cost_function.get_expected(probe).values()
        if min(map(np.linalg.norm, outputs)) > MIN_BINARY_GRADIENT_NORM:
            return probe


def describe_first_wrong_delta(probe: Probe, error_masks: Outputs, mistake: Mistake | None) -> str:
    """Return the layer at which the δ recursion first goes wrong, or "" if it is not the cause.

    Theta{l}_grad is computed from δ{l+1}, so the last wrong matrix identifies the first wrong δ.
    """
    masks = [mask for mask in error_masks.values() if mask.ndim == 2]
    wrong_masks = {layer: mask for layer, mask in enumerate(masks, start=1) if mask.any()}
    if not wrong_masks or np.any(error_masks.get("J")):
        return ""
    last_wrong_matrix = max(wrong_masks)
    if mistake:
        is_delta_wrong = not DELTA_STEPS.isdisjoint(mistake.steps)
    else:
        # A wrong δ affects both the bias column and the others, but so can a wrong penalty.
        mask = wrong_masks[last_wrong_matrix]
        is_delta_wrong = (
            bool(mask[:, 0].any() and mask[:, 1:].any()) and not probe.inputs["lambda_"]
        )
    if not is_delta_wrong:
        return ""
    sizes, layer = get_layer_sizes(probe.inputs["thetas"]), last_wrong_matrix + 1
    detail = "the output layer" if layer == len(sizes) else f"δ of layer {layer + 1} is still right"
    return (
        f"The δ recursion first breaks at layer {layer} of a {format_layer_sizes(sizes)} network"
        f" ({detail}; the input is layer 1)."
    )


cost_function = Function(
    Classifier().nnCostFunction,
    gradient_of=["thetas"],
    mistakes=list_deep_mistakes(matrix_count=len(MULTICLASS_SIZES[0]) - 1),
    adapter=NetworkAdapter(PARAMETERS, STARTERS / "starter.py.txt"),
    fit_variants=fit_log_guards,
    correct_helpers=CORRECT_HELPERS,
    describe_error_region=describe_error_region,
    describe_error_origin=describe_first_wrong_delta,
)
draw_unpenalised = partial(draw_network_probes, is_penalised=False)
draw_penalised = partial(draw_network_probes, is_penalised=True)

assignment = Assignment(
    "deep",
    [
        Part("cost", "Cost", 20, cost_function, draw_unpenalised, ["J"]),
        Part(
            "penalty",
            "Penalty in the cost",
            10,
            cost_function,
            draw_penalised,
            ["J"],
            builds_on="cost",
        ),
        Part(
            "output_gradient",
            "Output layer's gradient",
            15,
            cost_function,
            draw_unpenalised,
            OUTPUT_GRADIENT,
        ),
        Part(
            "hidden_gradients",
            "Hidden layers' gradients",
            35,
            cost_function,
            draw_unpenalised,
            HIDDEN_GRADIENTS,
        ),
        Part(
            "gradient_penalty",
            "Penalty in the gradient",
            10,
            cost_function,
            draw_penalised,
            ALL_GRADIENTS,
            builds_on="hidden_gradients",
        ),
        Part(
            "binary",
            "One output unit",
            10,
            cost_function,
            draw_binary_probes,
            builds_on="hidden_gradients",
        ),
    ],
    handouts=HANDOUTS,
    starters=STARTERS,
)
