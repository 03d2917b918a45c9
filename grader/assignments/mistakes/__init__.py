"""The mistakes that learners make, each as a variation of one step of the reference.

To add one, add a `define_mistake` entry to a list in `forward.py`, `backward.py` or `penalty.py`.
The keys of its variants name methods of `Network` or `Classifier`. This module derives the versions
that are limited to one weight matrix or to some layers.

The order matters. If two mistakes give the same values, the earlier one is reported. If two vary
the same step, the later one wraps the earlier one.
"""

from functools import partial

from grader.assignments.mistakes.backward import (
    BACKWARD_MISTAKES,
    SIGMOID_MISTAKES,
    define_zero_gradient,
)
from grader.assignments.mistakes.forward import (
    BINARY_TARGET_MISTAKES,
    COST_MISTAKES,
    FORWARD_MISTAKES,
    list_reshape_mistakes,
)
from grader.assignments.mistakes.penalty import PENALTY_MISTAKES, list_matrix_count_mistakes
from grader.assignments.mistakes.variations import Step
from grader.spec import Mistake

# The steps that run once for each weight matrix, and so can be wrong for one matrix alone.
MATRIX_STEPS = {
    "add_bias",
    "compute_penalty",
    "select_penalised_weights",
    "compute_mean_gradient",
    "compute_penalty_gradient",
    "zero_bias_column",
    "write_gradient",
}
# The steps of the δ recursion.
HIDDEN_DELTA_STEPS = {"propagate_delta", "remove_bias", "activation_derivative"}
DELTA_STEPS = {"compute_output_delta", *HIDDEN_DELTA_STEPS}


def list_classifier_mistakes(matrix_count: int) -> list[Mistake]:
    layers = range(1, matrix_count + 1)
    general_mistakes = [
        *PENALTY_MISTAKES,
        *BACKWARD_MISTAKES,
        *COST_MISTAKES,
        *FORWARD_MISTAKES,
        *SIGMOID_MISTAKES,
    ]
    layer_mistakes = [
        *(
            *list_matrix_count_mistakes(layer),
            *list_reshape_mistakes(layer),
            define_zero_gradient(layer),
        )
        for layer in layers
    ]
    single_matrix_versions = [
        mistake._replace(message=f"{mistake.message} (for Theta{layer} only)", only_layer=layer)
        for mistake in general_mistakes
        # A penalty that is missing for one matrix has its own code, penalty-one-matrix.
        if mistake.steps.keys() <= MATRIX_STEPS and mistake.code != "penalty-missing"
        for layer in layers
    ]
    return general_mistakes + layer_mistakes + single_matrix_versions


def list_deep_mistakes(matrix_count: int) -> list[Mistake]:
    """Return the classifier's mistakes, and those that need more hidden layers or one output."""
    # The last hidden layer's δ is often computed before the loop over the other layers.
    all_but_last = range(2, matrix_count)
    single_layers = [range(layer, layer + 1) for layer in range(2, matrix_count + 1)]
    recursion_mistakes = [
        _limit_to_layers(mistake, layers)
        for mistake in BACKWARD_MISTAKES
        if mistake.steps.keys() <= HIDDEN_DELTA_STEPS
        for layers in (all_but_last, *single_layers)
    ]
    return [*BINARY_TARGET_MISTAKES, *list_classifier_mistakes(matrix_count), *recursion_mistakes]


def _limit_to_layers(mistake: Mistake, layers: range) -> Mistake:
    def call_step(variation: Step, original_step: Step, layer: int, *arguments: object) -> object:
        if layer in layers:
            return variation(original_step, layer, *arguments)
        return original_step(layer, *arguments)

    steps = {name: partial(call_step, variation) for name, variation in mistake.steps.items()}
    return mistake._replace(steps=steps)
