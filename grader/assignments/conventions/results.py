"""Finding the cost and the gradient in whatever a learner's function returns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.arrays import Array, Outputs, list_arrays, list_leaves, reshape_like, roll, unroll
from grader.spec.calling import Convention, normalize_name

COST_NAME = "J"
GRADIENT_NAME_PATTERN = "grad|back|bp|deriv|delta"
# The largest relative error that rounding or a guard against log(0) can explain.
MAX_ROUNDING_ERROR = 1e-3


def parse_cost_and_gradient(convention: Convention, result: Any, expected: Outputs) -> Outputs:
    """Return those of the `expected` outputs that `result` contains."""
    result = _flatten_dicts(result)
    arrays = list_arrays(result)
    gradient_names = [name for name in expected if name != COST_NAME]
    expected_matrices = [expected[name] for name in gradient_names]
    costs = [[array.reshape(())] for array in arrays if array.size == 1]
    gradients = []
    if gradient_names:
        gradients = _find_gradients(arrays, expected_matrices, _get_order(convention))
        if not gradients and _takes_last_layer_first(convention):
            gradients = _find_gradients(arrays[::-1], expected_matrices, _get_order(convention))

    # Some functions return both values without the penalty, and then both with it.
    has_both_versions = len(costs) == len(gradients) == 2
    outputs: Outputs = {}
    if costs:
        [outputs[COST_NAME]] = _select_closest(costs, [expected[COST_NAME]], has_both_versions)
    if gradients:
        matrices = _select_closest(gradients, expected_matrices, has_both_versions)
        outputs |= zip(gradient_names, matrices, strict=True)
    if len(outputs) == len(expected) or not gradient_names:
        return outputs
    return _parse_mismatched_outputs(convention, result, expected) | outputs


def _takes_last_layer_first(convention: Convention) -> bool:
    roles = convention.get_value("roles", ())
    return "theta1" in roles and "theta2" in roles[: roles.index("theta1")]


def _get_order(convention: Convention) -> str:
    return str(convention.get_value("order") or convention.get_value("gradient_order", "C"))


def _flatten_dicts(result: Any) -> Any:
    """Replace each dict by a list of its values, with keys such as dW2 and dW1 in numeric order.

    Their insertion order is unreliable, since backpropagation computes the last layer first.
    """
    if isinstance(result, list):
        return [_flatten_dicts(item) for item in result]
    if not isinstance(result, dict):
        return result
    keys_by_stem: dict[str, list[str]] = {}
    for key in result:
        keys_by_stem.setdefault(re.sub(r"\d", "", key), []).append(key)
    ordered_keys = [
        *sorted(keys, key=lambda key: (len(key), key)) for keys in keys_by_stem.values()
    ]
    return [_flatten_dicts(result[key]) for key in ordered_keys]


def _find_gradients(
    arrays: Sequence[Array], expected: Sequence[Array], order: str
) -> list[list[Array]]:
    """Return each complete gradient among `arrays`: one vector, or consecutive matrices."""
    shapes = [matrix.shape for matrix in expected]
    total_size = sum(matrix.size for matrix in expected)
    gradients = []
    for index, array in enumerate(arrays):
        if array.squeeze().shape == (total_size,):
            gradients.append(roll(array, shapes, order))
        if array.size != expected[0].size:
            continue
        for orient in (np.asarray, np.transpose):
            pairs = zip(arrays[index:], expected, strict=False)
            matrices = [reshape_like(orient(actual), like) for actual, like in pairs]
            if [matrix.shape for matrix in matrices] == shapes:
                gradients.append(matrices)
                break
    return gradients


def _select_closest(
    candidates: Sequence[list[Array]], expected: Sequence[Array], has_both_versions: bool
) -> list[Array]:
    """Return the first or the last of `candidates`, whichever is closer to `expected`.

    With `has_both_versions`, the last is the regularised one. It is also returned if both are
    wrong, so that a mistake in the penalty is not diagnosed as a missing penalty.
    """
    if len(candidates) == 1:
        return candidates[0]
    first, last, expected_vector = candidates[0], candidates[-1], unroll(expected)
    first_error = np.linalg.norm(unroll(first) - expected_vector)
    last_error = np.linalg.norm(unroll(last) - expected_vector)
    is_first_wrong = first_error > MAX_ROUNDING_ERROR * np.linalg.norm(expected_vector)
    return last if last_error < first_error or (has_both_versions and is_first_wrong) else first


def _parse_mismatched_outputs(convention: Convention, result: Any, expected: Outputs) -> Outputs:
    """Assign results of unexpected shapes by position: the cost, then pieces of the gradient."""
    leaves = list_leaves(result)
    _, *gradient_names = expected
    matrices = [expected[name] for name in gradient_names]
    outputs: Outputs = {}
    if leaves and leaves[0] is not None and _is_cost(convention, leaves, matrices):
        outputs[COST_NAME] = leaves[0]
        leaves = leaves[1:]
    pieces = [leaf for leaf in leaves if leaf is not None]
    if not pieces:
        return outputs
    order = _get_order(convention)
    vector = unroll(pieces, order)
    if vector.size != sum(matrix.size for matrix in matrices):
        return outputs | dict.fromkeys(gradient_names, vector)  # reported as a shape mismatch
    rolled = roll(vector, [matrix.shape for matrix in matrices], order)
    return outputs | dict(zip(gradient_names, rolled, strict=True))


def _is_cost(convention: Convention, results: Sequence[Any], matrices: Sequence[Array]) -> bool:
    """Return whether the first of `results` is meant as the cost, even if it is not a scalar."""
    first_result, result_count = results[0], len(results)
    if first_result.size == 1:
        return True
    # The whole gradient, or its first matrix with or without the bias column.
    total_size = sum(matrix.size for matrix in matrices)
    if first_result.size != total_size == sum(map(np.size, results[1:])):
        return True
    if first_result.size in (total_size, matrices[0].size, matrices[0][:, 1:].size):
        return False
    function_name = normalize_name(convention.signature.name)
    return result_count > 1 or not re.search(GRADIENT_NAME_PATTERN, function_name)
