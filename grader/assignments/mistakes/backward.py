"""Mistakes in the sigmoid's gradient, and in backpropagation without the penalty."""

from functools import partial

import numpy as np

from grader.arrays import Array, Outputs, roll, unroll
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
from grader.assignments.network import Network, prepend_column
from grader.assignments.network import sigmoid as g
from grader.spec import Mistake

MEAN_HINT = "Every entry is a mean over the m examples, whether its weight is a bias or not."

_sigmoid_gradient = Network().sigmoid_gradient
_remove_last_column = replace_step(lambda layer, upstream_gradient: upstream_gradient[:, :-1])


def _pad_then_remove_last_column(fill_value: float) -> Variant:
    """Return a variant that pads the derivative for the bias unit, but drops the last column."""
    shift_columns = map_result(lambda derivative: prepend_column(derivative[:, :-1], fill_value))
    return {"remove_bias": _remove_last_column, "activation_derivative": shift_columns}


def _propagate_through_mean_gradient(layer: int, delta: Array, theta: Array, a: Array) -> Array:
    return np.asarray(delta @ (delta.T @ a) / len(a))


def _propagate_through_gradient_sum(layer: int, delta: Array, theta: Array, a: Array) -> Array:
    return np.asarray(delta @ (delta.T @ a))


def _propagate_through_example_gradient(layer: int, delta: Array, theta: Array, a: Array) -> Array:
    return np.asarray((delta**2).sum(axis=1, keepdims=True) * a)


def _propagate_through_running_sum(layer: int, delta: Array, theta: Array, a: Array) -> Array:
    running_sums = np.cumsum(delta[:, :, None] * a[:, None, :], axis=0)
    return np.asarray(np.einsum("ik,ikj->ij", delta, running_sums))


def _keep_last_example(original_step: Step, layer: int, delta: Array, a: Array) -> object:
    return original_step(layer, zero_entries(delta, np.s_[:-1]), a)


def _omit_division(
    columns: int | slice, original_step: Step, layer: int, delta: Array, a: Array
) -> Array:
    gradient: Array = original_step(layer, delta, a)
    gradient[:, columns] *= len(a)
    return gradient


def _unroll_last_matrix_first(order: str, original_step: Step, *arguments: object) -> Outputs:
    outputs: Outputs = original_step(*arguments)
    _, *names = outputs
    matrices = [outputs[name] for name in names]
    misread = roll(unroll(matrices[::-1], order), [matrix.shape for matrix in matrices], order)
    return outputs | dict(zip(names, misread, strict=True))


BACKWARD_MISTAKES = [
    *define_mistake(
        "output-delta-extra-derivative",
        "Your output error is multiplied by the sigmoid's slope",
        "That factor belongs to the squared error. With the cross-entropy it cancels, and only"
        " the hidden layers keep theirs.",
        {"compute_output_delta": lambda original_step, h, Y: original_step(h, Y) * h * (1 - h)},
        {
            "compute_output_delta": lambda original_step, h, Y: (
                original_step(h, Y) * _sigmoid_gradient(h)
            )
        },
    ),
    *define_mistake(
        "output-delta-sign",
        "Your output error has the wrong sign",
        "The gradient points uphill: an output above its target has a positive error.",
        {"compute_output_delta": map_result(np.negative)},
    ),
    *define_mistake(
        "derivative-at-activation",
        "You take the sigmoid's slope at the activation a, not at z",
        "The slope belongs to what went into the sigmoid. Applied to a, it squashes twice.",
        {"activation_derivative": lambda original_step, layer, z: original_step(layer, g(z))},
    ),
    *define_mistake(
        "derivative-missing",
        "Your hidden error lacks the sigmoid's slope",
        "On its way back the error passes through the hidden sigmoid too, and the chain rule"
        " adds a factor for it.",
        {"activation_derivative": replace_step(lambda layer, z: np.ones_like(z))},
    ),
    *define_mistake(
        "not-written",
        "Your gradient is zero for the weights into the hidden layer",
        "Either it still holds the zeros that it started with (is each name spelled alike?), or"
        " the hidden error is multiplied by a sigmoid gradient that returns zeros.",
        {"activation_derivative": map_result(np.zeros_like)},
    ),
    *define_mistake(
        "hidden-bias-wrong-end",
        "You drop the last hidden unit's error, not the bias unit's",
        "The bias unit comes first. It has no inputs, so its error is the one dropped.",
        {"remove_bias": _remove_last_column},
        # The padding is a(1 - a) at a = 1, or the derivative at a z of 0 or of 1.
        *map(_pad_then_remove_last_column, (0.0, *_sigmoid_gradient(np.array([0.0, 1.0])))),
    ),
    *define_mistake(
        "delta-through-gradient",
        "Your error flows back through the next layer's gradient, not its weights",
        "A hidden unit acts on the next layer through the weights, so its error returns the same"
        " way.",
        {"propagate_delta": replace_step(_propagate_through_mean_gradient)},
        {"propagate_delta": replace_step(_propagate_through_gradient_sum)},
        {"propagate_delta": replace_step(_propagate_through_example_gradient)},
        {"propagate_delta": replace_step(_propagate_through_running_sum)},
    ),
    *define_mistake(
        "accumulator-overwritten",
        "Only the last example counts in your gradient",
        "Each example's share has to be added to the sum, not put in its place.",
        {"compute_mean_gradient": _keep_last_example},
    ),
    *define_mistake(
        "bias-gradient-missing",
        "Your gradient's bias column is zero",
        "The bias weights are learnt like any other. Only the penalty leaves them out.",
        {"compute_mean_gradient": zero_result(np.s_[:, 0])},
    ),
    *define_mistake(
        "accumulator-overwritten",
        "Your gradient's penalty takes the place of the gradient, outside the bias column",
        "The penalty's term is added to what backpropagation gave, not put in its place.",
        {"compute_mean_gradient": zero_result(np.s_[:, 1:])},
    ),
    *define_mistake(
        "gradient-order",
        "Your gradient is unrolled in another order than the weights",
        "Entry i of the gradient must belong to entry i of the weights. Unroll it the way that"
        " you read them.",
        {"write_gradient": reorder_result("F", "C")},
        {"write_gradient": reorder_result("C", "F")},
        {"nnCostFunction": partial(_unroll_last_matrix_first, "C")},
        {"nnCostFunction": partial(_unroll_last_matrix_first, "F")},
    ),
    *define_mistake(
        "gradient-scale",
        "Your gradient lacks the division by m in the bias column",
        MEAN_HINT,
        {"compute_mean_gradient": partial(_omit_division, 0)},
    ),
    *define_mistake(
        "gradient-scale",
        "Your gradient lacks the division by m outside the bias column",
        MEAN_HINT,
        {"compute_mean_gradient": partial(_omit_division, np.s_[1:])},
    ),
    define_scale_mistake(
        "gradient-scale",
        "Your gradient is off by a factor of {factor}",
        "The cost is a mean over the m examples, so its gradient is divided by m, once.",
        "compute_mean_gradient",
    ),
]


def define_zero_gradient(layer: int) -> Mistake:
    return Mistake(
        "not-written",
        f"Backpropagation adds nothing to your gradient of Theta{layer}",
        "It still holds the zeros that it started with. Is it updated, under the same name?",
        {"compute_mean_gradient": map_result(np.zeros_like)},
        only_layer=layer,
    )


MALFORMED_SIGMOID_GRADIENTS: dict[str, Step] = {
    "g(z)·g(1 − z)": lambda z: g(z) * g(1 - z),
    "g(z)·(1 + g(z))": lambda z: g(z) * (1 + g(z)),
    "g(z)·(g(z) − 1)": lambda z: g(z) * (g(z) - 1),
    "g(z)·(1 − z)": lambda z: g(z) * (1 - z),
    "z·(1 − g(z))": lambda z: z * (1 - g(z)),
    "g(z)/(1 − g(z))": lambda z: g(z) / (1 - g(z)),
    "g(z)²": lambda z: g(z) ** 2,
    "1 − g(z)²": lambda z: 1 - g(z) ** 2,
    "1 − g(z)": lambda z: 1 - g(z),
    "g(z) itself": g,
}

# These apply to sigmoidGradient as well as to the cost function.
SIGMOID_MISTAKES = [
    *define_mistake(
        "sigmoid-gradient-of-activation",
        "Your sigmoid gradient is z·(1 − z)",
        "That formula is for a value that has already been through the sigmoid, and z has not.",
        {"sigmoid_gradient": replace_step(lambda z: z * (1 - z))},
    ),
    *(
        Mistake(
            "sigmoid-gradient-malformed",
            f"Your sigmoid gradient is {formula}",
            "The sigmoid's slope is 0.25 at z = 0, the same at z and −z, and near 0 far out.",
            {"sigmoid_gradient": replace_step(function)},
        )
        for formula, function in MALFORMED_SIGMOID_GRADIENTS.items()
    ),
    *define_mistake(
        "sigmoid-gradient-not-elementwise",
        "Your sigmoid gradient is a matrix product",
        "Each element of z has its own slope, so the product is element by element.",
        {"sigmoid_gradient": replace_step(lambda z: g(z) @ (1 - g(z)))},
        {"sigmoid_gradient": replace_step(lambda z: g(z).T @ (1 - g(z)))},
        {"sigmoid_gradient": replace_step(lambda z: g(z) @ (1 - g(z)).T)},
    ),
    *define_mistake(
        "sigmoid-mirrored",
        "Your sigmoid falls as z grows",
        "The sigmoid rises from 0 to 1. Check the sign in its exponent.",
        {"sigmoid": replace_step(lambda z: g(np.negative(z)))},
    ),
    *define_mistake(
        "sigmoid-malformed",
        "Your sigmoid is not between 0 and 1",
        "A division is computed before a sum, so the whole denominator needs brackets. The sigmoid"
        " of 0 is 0.5.",
        {"sigmoid": replace_step(lambda z: 1 + np.exp(np.negative(z)))},
    ),
]
