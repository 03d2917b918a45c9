"""Mistakes in the targets, the forward pass, and the cost without its penalty."""

from collections.abc import Callable
from functools import partial

import numpy as np

from grader.arrays import Array
from grader.assignments.mistakes.variations import (
    Step,
    Variant,
    define_mistake,
    define_scale_mistake,
    map_result,
    reorder_result,
    replace_step,
    zero_entries,
    zero_result,
)
from grader.assignments.network import prepend_column, sigmoid
from grader.spec import Mistake

BIAS_HINT = "The first column of each Theta holds the bias weights, so it must meet a constant 1."


def _add_bias_before_sigmoid(original_step: Step, layer: int, a: Array) -> Array:
    result: Array = original_step(layer, a)
    if layer > 1:
        result[:, 0] *= sigmoid(np.ones(1))
    return result


FORWARD_MISTAKES = [
    *define_mistake(
        "raw-labels",
        "Your targets are the label numbers themselves",
        "Each output unit answers yes or no for one class. A label has to become a row of 0s"
        " with a single 1.",
        {"encode_targets": replace_step(lambda y, K: np.tile(y[:, None] + 1.0, K))},
        {"encode_targets": replace_step(lambda y, K: np.tile(y[:, None] + 0.0, K))},
    ),
    *define_mistake(
        "label-lost",
        "One class gets a target of all zeros",
        "Check where your labels start and end: the first and the last class each need their 1.",
        {"encode_targets": zero_result(np.s_[:, -1])},
        {"encode_targets": zero_result(np.s_[:, 0])},
        {"encode_targets": map_result(lambda Y: prepend_column(Y[:, :-1], 0))},
    ),
    *define_mistake(
        "target-not-cleared",
        "Your target vector keeps the 1s of earlier examples",
        "Each example needs a fresh target with a single 1.",
        {"encode_targets": map_result(np.maximum.accumulate)},
    ),
    *define_mistake(
        "bias-last",
        "Your bias unit is added last, not first",
        BIAS_HINT,
        {"add_bias": map_result(lambda a: np.roll(a, -1, axis=1))},
    ),
    *define_mistake(
        "bias-zero",
        "Your bias unit is 0",
        BIAS_HINT,
        {"add_bias": zero_result(np.s_[:, 0])},
    ),
    *define_mistake(
        "bias-squashed",
        "Your hidden bias unit goes through the sigmoid",
        "The bias unit is exactly 1. It joins a layer after that layer's sigmoid.",
        {"add_bias": _add_bias_before_sigmoid},
    ),
    *define_mistake(
        "sigmoid-twice",
        "Your output goes through the sigmoid twice",
        "The output layer's activation is already the hypothesis h.",
        {"activate_output": map_result(sigmoid)},
    ),
    *(
        Mistake(
            "activation-clipped",
            f"Your outputs are clipped to between {limit:g} and {1 - limit:g}",
            "That changes the result for a confident unit. A guard against log(0) has to be tiny:"
            " 1e-5 or less.",
            {step_name: map_result(partial(np.clip, min=limit, max=1 - limit))},
        )
        for step_name in ("sigmoid", "activate_output")
        for limit in (1e-2, 1e-3, 1e-4)
    ),
]


def list_reshape_mistakes(layer: int) -> list[Mistake]:
    """Return the mistakes that read the matrix of `layer` in another order than the others."""
    mistakes = define_mistake(
        "reshape-mismatch",
        "Your weight matrices are read from the vector in different orders",
        "The vector holds all the matrices either row by row or column by column. Read each the"
        " same way.",
        {"read_matrix": reorder_result("C", "F"), "write_gradient": reorder_result("F", "C")},
        {"read_matrix": reorder_result("F", "C"), "write_gradient": reorder_result("C", "F")},
        {"read_matrix": reorder_result("C", "F")},
        {"read_matrix": reorder_result("F", "C")},
    )
    return [mistake._replace(only_layer=layer) for mistake in mistakes]


def _map_binary_targets(transform: Callable[[Array], Array]) -> Variant:
    def encode_targets(original_step: Step, y: Array, K: int) -> Array:
        Y: Array = original_step(y, K)
        return transform(Y) if K == 1 else Y

    return {"encode_targets": encode_targets}


BINARY_TARGET_MISTAKES = define_mistake(
    "binary-targets",
    "With one output unit, your targets are not y itself",
    "A single unit answers yes or no, so y, which is 0 or 1, is its target as it stands.",
    _map_binary_targets(lambda Y: 1 - Y),
    _map_binary_targets(np.ones_like),
    _map_binary_targets(np.zeros_like),
)


def _weight_logs(h: Array, positive: Array, negative: Array, offset: float = 0) -> Array:
    """Return the cross-entropy with `positive` in place of Y and `negative` in place of 1 - Y."""
    return np.asarray(-positive * np.log(h + offset) - negative * np.log(1 - h + offset))


def _sum_full_product(axis: int, h: Array, Y: Array) -> Array:
    """Return terms with the same sum as the matrix product of Y and log(h), without building it."""
    return _weight_logs(h, Y.sum(axis, keepdims=True), (1 - Y).sum(axis, keepdims=True))


def _offset_logs(offset: float, h: Array, Y: Array) -> Array:
    return _weight_logs(h, Y, 1 - Y, offset)


def _define_skipped_example(position: str, row: int, other_rows: slice) -> list[Mistake]:
    divided_by_m: Variant = {
        "compute_losses": zero_result(row),
        "compute_mean_gradient": lambda original_step, layer, delta, a: original_step(
            layer, zero_entries(delta, row), a
        ),
    }
    divided_by_remaining_count: Variant = {
        "compute_losses": map_result(lambda losses: losses[other_rows]),
        "compute_mean_gradient": lambda original_step, layer, delta, a: original_step(
            layer, delta[other_rows], a[other_rows]
        ),
    }
    return define_mistake(
        "example-skipped",
        f"Your {position} example is left out",
        "Check where your loop or slice over the examples starts and ends.",
        divided_by_m,
        divided_by_remaining_count,
    )


COST_MISTAKES = [
    *define_mistake(
        "cost-full-product",
        "Your cost sums a whole matrix product",
        "Each target belongs with its own output: the same example and the same class. In a"
        " matrix product only the diagonal pairs them so.",
        {"compute_losses": replace_step(partial(_sum_full_product, 0))},
        {"compute_losses": replace_step(partial(_sum_full_product, 1))},
    ),
    *define_mistake(
        "cost-true-class-only",
        "Your cost leaves out the (1 − y)·log(1 − h) term",
        "Each output is its own yes-or-no answer, so the wrong classes add to the cost too.",
        {"compute_losses": replace_step(lambda h, Y: _weight_logs(h, Y, 0 * Y))},
    ),
    *define_mistake(
        "cost-squared-error",
        "Your cost is the squared error",
        "This exercise uses the cross-entropy of logistic regression, summed over the outputs.",
        {"compute_losses": replace_step(lambda h, Y: (h - Y) ** 2 / 2)},
        {"compute_losses": replace_step(lambda h, Y: (h - Y) ** 2)},
    ),
    *define_mistake(
        "cost-sign",
        "One of your cost's two terms has the wrong sign",
        "Both logarithms are negative, and both terms must add to the cost.",
        {"compute_losses": replace_step(lambda h, Y: _weight_logs(h, Y, Y - 1))},
        {"compute_losses": replace_step(lambda h, Y: _weight_logs(h, -Y, 1 - Y))},
    ),
    *define_mistake(
        "cost-sign",
        "Your cost has the wrong sign",
        "The logarithm of a probability is negative, and a cost is positive.",
        {"compute_losses": map_result(np.negative)},
    ),
    *define_mistake(
        "targets-unsigned",
        "Your targets are unsigned integers, so subtracting a 1 from 0 gives 255, not −1",
        "Create the targets as floats, or convert them before you negate them.",
        {"compute_losses": replace_step(lambda h, Y: _weight_logs(h, -255 * Y, 1 - Y))},
        {"compute_losses": replace_step(lambda h, Y: _weight_logs(h, Y, 255 * (Y - 1)))},
    ),
    *define_mistake(
        "targets-boolean",
        "Your targets are booleans, for which a minus sign means `not` in pandas",
        "`pd.get_dummies` now gives booleans. Pass it `dtype=float`.",
        {"compute_losses": replace_step(lambda h, Y: _weight_logs(h, Y - 1, 1 - Y))},
    ),
    *define_mistake(
        "cost-log-offset",
        "The constant that you add inside the logarithm is large enough to change the cost",
        "A guard against log(0) has to be tiny: 1e-5 or less.",
        {"compute_losses": replace_step(partial(_offset_logs, 1e-2))},
        {"compute_losses": replace_step(partial(_offset_logs, 1e-3))},
        {"compute_losses": replace_step(partial(_offset_logs, 1e-4))},
    ),
    *_define_skipped_example("first", 0, np.s_[1:]),
    *_define_skipped_example("last", -1, np.s_[:-1]),
    define_scale_mistake(
        "cost-scale",
        "Your cost is off by a factor of {factor}",
        "The cost is a sum over the classes and a mean over the m examples, in natural logarithms.",
        "average_losses",
    ),
]
