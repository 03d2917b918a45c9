"""Mistakes in the penalty, both in the cost and in the gradient."""

from functools import partial, reduce

import numpy as np

from grader.arrays import Array
from grader.assignments.mistakes.variations import (
    Step,
    Variant,
    define_mistake,
    define_scale_mistake,
    map_result,
    replace_step,
    zero_entries,
)
from grader.assignments.network import Evaluation, prepend_column
from grader.spec import Mistake

BIAS_HINT = "The first column of each Theta holds the bias weights. Only the others are penalised."
LAMBDA_HINT = "λ sets the strength of the penalty. At λ = 0 there is none."
# The entries that a wrong slice omits from the penalty, as a list of indices.
WRONG_SLICES: dict[str, list[object]] = {
    "the first row, not the first column": [np.s_[0, :]],
    "the last column, not the first": [np.s_[:, -1]],
    "the first row as well as the first column": [np.s_[0, :], np.s_[:, 0]],
    "the first two columns": [np.s_[:, :2]],
    "only the very first weight, not the first column": [np.s_[0, 0]],
}

_omit_coefficient = replace_step(lambda layer, theta, lambda_, m: np.sum(theta[:, 1:] ** 2))
_include_all_weights = replace_step(lambda layer, theta: theta)


def _omit_weights(indices: list[object]) -> Step:
    return replace_step(lambda layer, theta: reduce(zero_entries, indices, theta))


def _replace_square_sum(reduction: Step) -> Variant:
    """Return a variant whose penalty has `reduction(weights)` in place of the sum of squares."""

    def compute_penalty(layer: int, theta: Array, lambda_: float, m: int) -> object:
        return lambda_ / (2 * m) * reduction(theta[:, 1:])

    return {"compute_penalty": replace_step(compute_penalty)}


def _replace_gradient_weights(transform: Step) -> Variant:
    """Return a variant whose gradient adds `transform(theta)`, broadcast, in place of theta."""

    def zero_bias_column(original_step: Step, layer: int, theta: Array) -> object:
        return original_step(layer, transform(theta) + np.zeros_like(theta))

    return {"zero_bias_column": zero_bias_column}


def _add_gradient_as_penalty(
    only_layer: int | None,
    original_step: Step,
    thetas: list[Array],
    X: Array,
    Y: Array,
    lambda_: float,
) -> Evaluation:
    evaluation: Evaluation = original_step(thetas, X, Y, lambda_)
    for layer, unpenalised in original_step(thetas, X, Y, 0).gradient.items():
        if only_layer in (None, layer):
            penalty = lambda_ / len(X) * zero_entries(unpenalised, np.s_[:, 0])
            evaluation.gradient[layer] = unpenalised + penalty
    return evaluation


def _square_sum_of_all_weights(
    original_step: Step, thetas: list[Array], X: Array, Y: Array, lambda_: float
) -> Evaluation:
    total = sum(theta[:, 1:].sum() for theta in thetas)
    cost = original_step(thetas, X, Y, 0).cost + lambda_ / (2 * len(X)) * total**2
    evaluation: Evaluation = original_step(thetas, X, Y, lambda_)
    return evaluation._replace(cost=cost)


def _ignore_lambda(original_step: Step, layer: int, theta: Array, lambda_: float, m: int) -> object:
    return original_step(layer, theta, 1, m)


def _require_lambda(*mistakes: Mistake) -> list[Mistake]:
    """Mark `mistakes` as having no effect at λ = 0, except for those that ignore λ."""
    return [
        mistake
        if {_ignore_lambda, _omit_coefficient} & {*mistake.steps.values()}
        else mistake._replace(required_input="lambda_")
        for mistake in mistakes
    ]


def _define_wrong_gradient_term(description: str, *variants: Variant) -> list[Mistake]:
    return define_mistake(
        "gradient-penalty-wrong-values",
        f"Your gradient's penalty adds {description}",
        "The penalty is a sum of squares. Its derivative by one weight involves only that weight.",
        *variants,
    )


PENALTY_MISTAKES = _require_lambda(
    Mistake(
        "penalty-missing",
        "Your cost has no penalty, so λ changes nothing",
        "The regularized cost adds a term that grows with λ and with the size of the weights.",
        {"compute_penalty": map_result(np.zeros_like)},
        is_omission=True,
    ),
    *define_mistake(
        "penalty-missing",
        "Your penalty ignores λ, as if it were always 1",
        LAMBDA_HINT,
        {"compute_penalty": _ignore_lambda},
    ),
    *define_mistake(
        "penalty-includes-bias",
        "Your penalty includes the bias columns",
        BIAS_HINT,
        {"select_penalised_weights": _include_all_weights},
    ),
    *(
        Mistake(
            "penalty-wrong-slice",
            f"Your penalty leaves out {description}",
            BIAS_HINT,
            {"select_penalised_weights": _omit_weights(indices)},
        )
        for description, indices in WRONG_SLICES.items()
    ),
    *define_mistake(
        "penalty-not-squared",
        "Your penalty does not square each weight",
        "Square first, then sum: otherwise positive and negative weights cancel, or count alike.",
        _replace_square_sum(np.sum),
        _replace_square_sum(lambda weights: np.sum(weights) ** 2),
        _replace_square_sum(lambda weights: np.sum(weights * 2)),
        _replace_square_sum(lambda weights: np.sum(np.abs(weights))),
        _replace_square_sum(lambda weights: np.sqrt(np.sum(weights**2))),
        {"evaluate": _square_sum_of_all_weights},
    ),
    Mistake(
        "penalty-scale",
        "The squares of the weights are added without the factor with λ, so even at λ = 0",
        "The sum of squares is multiplied by λ and divided by 2m.",
        {"compute_penalty": _omit_coefficient},
    ),
    define_scale_mistake(
        "penalty-scale",
        "Your penalty is off by a factor of {factor}",
        "The sum of squares is multiplied by λ and divided by 2m. Mind the brackets: a/2*m"
        " multiplies by m.",
        "compute_penalty",
    ),
    Mistake(
        "gradient-penalty-missing",
        "Your gradient has no penalty, so λ changes nothing",
        "The penalty adds a term of its own to the gradient of each weight that it covers.",
        {"compute_penalty_gradient": map_result(np.zeros_like)},
        is_omission=True,
    ),
    *define_mistake(
        "gradient-penalty-missing",
        "Your gradient's penalty ignores λ, as if it were always 1",
        LAMBDA_HINT,
        {"compute_penalty_gradient": _ignore_lambda},
    ),
    *define_mistake(
        "gradient-penalty-includes-bias",
        "Your gradient penalises the bias columns",
        BIAS_HINT,
        {"zero_bias_column": _include_all_weights},
    ),
    *define_mistake(
        "gradient-penalty-includes-bias",
        "Your gradient's penalty has ones in the bias column, not zeros",
        "The bias weights are not penalised, so the penalty adds 0 to their gradient.",
        {"zero_bias_column": replace_step(lambda layer, theta: prepend_column(theta[:, 1:], 1))},
    ),
    *(
        Mistake(
            "gradient-penalty-wrong-slice",
            f"Your gradient's penalty leaves out {description}",
            BIAS_HINT,
            {"zero_bias_column": _omit_weights(indices)},
        )
        for description, indices in WRONG_SLICES.items()
    ),
    *_define_wrong_gradient_term("the squared weights", _replace_gradient_weights(np.square)),
    *_define_wrong_gradient_term(
        "a sum of weights to every entry",
        _replace_gradient_weights(np.sum),
        _replace_gradient_weights(partial(np.sum, axis=0)),
        _replace_gradient_weights(lambda theta: np.sum(theta[:, 1:])),
        _replace_gradient_weights(lambda theta: np.sum(theta[:, 1:] ** 2)),
    ),
    *_define_wrong_gradient_term("a constant", _replace_gradient_weights(np.ones_like)),
    *_define_wrong_gradient_term(
        "the gradient itself",
        *({"evaluate": partial(_add_gradient_as_penalty, layer)} for layer in (None, 1, 2)),
    ),
    define_scale_mistake(
        "gradient-penalty-scale",
        "Your gradient's penalty is off by a factor of {factor}",
        "Differentiate the cost's penalty: the 2 of the square cancels its ½, and the 1/m stays.",
        "compute_penalty_gradient",
    ),
)


def list_matrix_count_mistakes(layer: int) -> list[Mistake]:
    """Return the mistakes that omit the matrix of `layer` from the penalty, or count it twice."""
    code, hint = "penalty-one-matrix", "The penalty covers every weight matrix, once each."

    def count_only_this_matrix(original_step: Step, current_layer: int, *rest: object) -> object:
        count = 2 if current_layer == layer else 0
        return count * original_step(current_layer, *rest)

    outside_factor = Mistake(
        "penalty-scale",
        f"The squares of Theta{layer} are added outside the factor with λ, so even at λ = 0",
        "A product is computed before a sum. Put brackets around all that the factor multiplies.",
        {"compute_penalty": _omit_coefficient},
        only_layer=layer,
    )
    return _require_lambda(
        Mistake(
            code,
            f"Your penalty leaves out Theta{layer}",
            hint,
            {"compute_penalty": map_result(np.zeros_like)},
            only_layer=layer,
        ),
        Mistake(
            code,
            f"Your penalty counts Theta{layer} twice",
            hint,
            {"compute_penalty": map_result(lambda penalty: 2 * penalty)},
            only_layer=layer,
        ),
        Mistake(
            code,
            f"Your penalty counts Theta{layer} twice, and no other matrix",
            hint,
            {"compute_penalty": count_only_this_matrix},
        ),
        outside_factor,
    )
