"""Mistakes in squared-error backpropagation, in gradient descent, and in the stopping rule.

The keys of each variant name methods of `ThresholdNetwork`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grader.arrays import Array, Inputs
from grader.assignments.mistakes.backward import BACKWARD_MISTAKES
from grader.assignments.mistakes.variations import (
    Step,
    Variant,
    define_mistake,
    define_scale_mistake,
    map_result,
    replace_step,
)
from grader.assignments.squared_error.reference import ThresholdNetwork, Weights
from grader.spec import Mistake

SHARED_CLASSIFIER_CODES = ("derivative-at-activation", "derivative-missing")
# Combined with another injected mistake, a loop that ignored max_epochs might never end.
MAX_EXTRA_EPOCHS = 6
NORM_HINT = (
    "Average the gradients over the examples first. Then take one Euclidean norm of all four"
    " arrays together: the root of the sum of all their squares."
)

_correct_network = ThresholdNetwork()


def _define_for_each_layer(code: str, message: str, hint: str, *variants: Variant) -> list[Mistake]:
    """Return the mistake in both layers, in the hidden layer only, and in the output layer only."""
    mistakes = define_mistake(code, message, hint, *variants)
    return [mistake._replace(only_layer=layer) for layer in (None, 1, 2) for mistake in mistakes]


def _format_factor(factor: float, inputs: Inputs) -> str:
    return f"{factor:.4g}"


def _negate_weight_gradient(original_step: Step, *arguments: Any) -> tuple[Array, Array]:
    matrix, thresholds = original_step(*arguments)
    return -matrix, thresholds


def _negate_threshold_gradient(original_step: Step, *arguments: Any) -> tuple[Array, Array]:
    matrix, thresholds = original_step(*arguments)
    return matrix, -thresholds


def _add_thresholds(original_step: Step, layer: int, matrix: Array, thresholds: Array) -> object:
    return original_step(layer, matrix, -thresholds)


def _propagate_one_output(unit: int, layer: int, delta: Array, theta: Array, a: Array) -> Array:
    return np.outer(delta[:, unit], theta[unit])


def _average_over_outputs(original_step: Step, layer: int, delta: Array, *rest: Array) -> object:
    return original_step(layer, delta, *rest) / delta.shape[1]


def _multiply_sums(layer: int, delta: Array, theta: Array, a: Array) -> Array:
    return np.outer(delta.sum(axis=1), theta.sum(axis=0))


BACKPROP_MISTAKES = [
    *_define_for_each_layer(
        "threshold-sign",
        "Your thresholds' gradient has the wrong sign",
        "A threshold is subtracted from its unit's input, so it acts as a weight on a constant"
        " −1, not +1.",
        {"split_thresholds": _negate_threshold_gradient},
    ),
    *_define_for_each_layer(
        "threshold-sign",
        "Your forward pass adds a threshold",
        "A unit fires when its input exceeds its threshold, so the threshold is subtracted.",
        {"join_thresholds": _add_thresholds},
        {"join_thresholds": _add_thresholds, "split_thresholds": _negate_threshold_gradient},
    ),
    *define_mistake(
        "output-derivative-missing",
        "Your output error lacks the factor ŷ(1 − ŷ)",
        "With the cross-entropy, the output sigmoid's slope cancels. With the squared error it"
        " stays.",
        {"compute_output_delta": replace_step(lambda h, Y: h - Y)},
    ),
    *define_mistake(
        "output-delta-sign",
        "Your gradients have the wrong sign",
        "Return the gradients of E. The book's g and e, made from y − ŷ, point the other way.",
        {"compute_output_delta": map_result(np.negative)},
    ),
    *_define_for_each_layer(
        "output-delta-sign",
        "Your weights' gradient has the wrong sign",
        "Return the gradients of E. The book's Δw and Δv are steps, and point the other way.",
        {"split_thresholds": _negate_weight_gradient},
    ),
    *define_mistake(
        "hidden-sum-missing",
        "Your hidden error is not the sum over the output units",
        "A hidden unit feeds every output unit, so it answers for the error of each, through the"
        " weight between them.",
        {"propagate_delta": replace_step(partial(_propagate_one_output, 0))},
        {"propagate_delta": replace_step(partial(_propagate_one_output, -1))},
        {"propagate_delta": _average_over_outputs},
        {"propagate_delta": replace_step(_multiply_sums)},
    ),
    *(mistake for mistake in BACKWARD_MISTAKES if mistake.code in SHARED_CLASSIFIER_CODES),
    define_scale_mistake(
        "gradient-scale",
        "Your gradients are off by a factor of {factor}",
        "E is a sum over the output units, and its ½ cancels the 2 of the square.",
        "compute_output_delta",
        describe_factor=_format_factor,
    ),
]

ERROR_MISTAKES = [
    define_scale_mistake(
        "cost-scale",
        "Your E is off by a factor of {factor}",
        "E is half of the sum of the squares over the output units, not their mean.",
        "average_losses",
        describe_factor=_format_factor,
    )
]


def _propagate_through_updated_weights(
    original_step: Step, weights: Weights, X: Array, Y: Array, eta: float
) -> Weights:
    """Update V and gamma with a hidden δ computed from the old output δ and the new W."""
    network = _correct_network
    updated: Weights = original_step(weights, X, Y, eta)
    evaluation = network.run_passes(weights, X, Y)
    delta = evaluation.delta[3] @ updated.W.T * network.activation_derivative(2, evaluation.z[2])
    gradient = network.compute_mean_gradient(1, delta, evaluation.a[1])
    dV, dgamma = network.split_thresholds(1, gradient)
    return updated._replace(V=weights.V - eta * dV, gamma=weights.gamma - eta * dgamma)


def _update_layers_in_turn(original_step: Step, weights: Weights, *rest: Any) -> Weights:
    """Update W and theta, then repeat both passes to update V and gamma."""
    _, _, W, theta = original_step(weights, *rest)
    V, gamma, _, _ = original_step(weights._replace(W=W, theta=theta), *rest)
    return Weights(V, gamma, W, theta)


def _skip_update(*names: str) -> Variant:
    def update_weights(original_step: Step, weights: Weights, *rest: Any) -> Weights:
        updated: Weights = original_step(weights, *rest)
        return updated._replace(**{name: getattr(weights, name) for name in names})

    return {"update_weights": update_weights}


def _multiply_batch_step(original_step: Step, eta: float, m: int, batch: bool) -> object:
    return original_step(eta, m, batch) * (m if batch else 1)


def _divide_stochastic_step(original_step: Step, eta: float, m: int, batch: bool) -> object:
    return original_step(eta, m, batch) / (1 if batch else m)


DESCENT_MISTAKES = [
    *define_mistake(
        "step-uphill",
        "Your step goes uphill",
        "The gradient points to where E grows. To lower E, go against it.",
        {"get_step_size": map_result(np.negative)},
    ),
    *define_mistake(
        "batch-swapped",
        "Your descent is stochastic where batch is asked for, or the reverse",
        "When `batch` is true, an epoch is one step along the mean gradient. Otherwise it is"
        " one step for each example, each from the weights that the last step left.",
        {"list_batches": lambda original_step, m, batch: original_step(m, not batch)},
        condition_input="batch",
    ),
    *define_mistake(
        "update-before-hidden-error",
        "You update W before you take the hidden error",
        "All four gradients belong to the same weights. Work them all out before any update.",
        {"update_weights": _propagate_through_updated_weights},
        {"update_weights": _update_layers_in_turn},
    ),
    *define_mistake(
        "step-size",
        "Your batch step follows the sum of the gradients, not their mean",
        "With the mean, the size of a step does not grow with the number of examples.",
        {"get_step_size": _multiply_batch_step},
    ),
    *define_mistake(
        "step-size",
        "Your stochastic step is divided by the number of examples",
        "Each such step follows one example's whole gradient.",
        {"get_step_size": _divide_stochastic_step},
    ),
    *define_mistake(
        "step-size",
        "Your step ignores eta",
        "The learning rate scales every step.",
        {"get_step_size": lambda original_step, eta, m, batch: original_step(1, m, batch)},
    ),
    *define_mistake(
        "update-missing",
        "Your train returns the weights as it got them",
        "Either it stops before the first epoch, or the new weights are not kept.",
        _skip_update(*Weights._fields),
    ),
    *define_mistake(
        "update-missing",
        "Your train leaves a threshold as it was",
        "The thresholds are learnt like the weights.",
        _skip_update("gamma", "theta"),
        _skip_update("gamma"),
        _skip_update("theta"),
    ),
]


def _skip_first_check(original_step: Step, epochs: int, norm: float, epsilon: float) -> object:
    return epochs > 0 and original_step(epochs, norm, epsilon)


def _shift_max_epochs(shift: int) -> Variant:
    def can_continue(original_step: Step, epochs: int, max_epochs: int) -> object:
        return original_step(epochs, max_epochs + shift)

    return {"can_continue": can_continue}


def _replace_epoch_count(count_epochs: Callable[[int, int, int], int]) -> Variant:
    """Return a variant whose `train` returns `count_epochs(epochs, m, max_epochs)`."""

    def train(original_step: Step, *arguments: Any) -> tuple[Weights, int]:
        weights, epochs = original_step(*arguments)
        *_weights, X, _Y, _eta, _epsilon, max_epochs, _batch = arguments
        return weights, count_epochs(epochs, len(X), max_epochs)

    return {"train": train}


STOPPING_MISTAKES = [
    *define_mistake(
        "stopping-norm",
        "The number that you compare with epsilon is larger than the mean gradient's norm",
        NORM_HINT,
        {"compute_gradient_norm": map_result(lambda norm: 2 * norm)},
        condition_input="epsilon",
    ),
    *define_mistake(
        "stopping-norm",
        "The number that you compare with epsilon is smaller than the mean gradient's norm",
        NORM_HINT,
        {"compute_gradient_norm": map_result(np.square)},
        condition_input="epsilon",
    ),
    *define_mistake(
        "never-stops",
        "Your train does not stop when the gradient's norm is below epsilon",
        "Where the gradient is that small, further epochs change little. Leave the loop.",
        {"has_converged": map_result(lambda has_converged: False)},
        condition_input="epsilon",
    ),
    *define_mistake(
        "stops-late",
        "You compare with epsilon after an epoch, not before it",
        "Weights that are good enough already need no epoch at all.",
        {"has_converged": _skip_first_check},
        condition_input="epsilon",
    ),
    *define_mistake(
        "never-stops",
        "Your train does not stop at max_epochs",
        "Descent may never reach epsilon, so the number of epochs has a limit too.",
        _shift_max_epochs(MAX_EXTRA_EPOCHS),
        condition_input="max_epochs",
    ),
    *define_mistake(
        "epoch-count",
        "Your train runs one epoch more or fewer than max_epochs",
        "Check where your loop over the epochs starts and ends.",
        _shift_max_epochs(1),
        _shift_max_epochs(-1),
        condition_input="max_epochs",
    ),
    *define_mistake(
        "epoch-count",
        "The count that you return is not the number of epochs that were run",
        "It is 0 if the first check stops the descent, and max_epochs if no check does.",
        _replace_epoch_count(lambda epochs, m, max_epochs: epochs + 1),
        _replace_epoch_count(lambda epochs, m, max_epochs: epochs - 1),
        _replace_epoch_count(lambda epochs, m, max_epochs: epochs * m),
        _replace_epoch_count(lambda epochs, m, max_epochs: max_epochs),
        condition_input="max_epochs",
    ),
]

# Reported for a timeout, so it has no steps to match by value.
INFINITE_LOOP_MISTAKE = Mistake(
    "never-stops",
    "Your descent never stops",
    "Two things end it: a gradient norm below epsilon, and max_epochs. Is the epoch counted?",
    {},
    condition_input="max_epochs",
)
