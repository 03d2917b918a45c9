"""The values of an observed call by their roles, and the sizes that they show."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from math import prod

from grader.assignments.conventions.observed_labels import EXAMPLE_COUNT
from grader.assignments.conventions.roles import (
    Roles,
    infer_role,
    list_matrix_candidates,
    list_matrix_variables,
)
from grader.assignments.digits import COURSE_SIZES, WEIGHT_SHAPES
from grader.load.program import ObservedCall, ObservedValue, Signature

FEATURE_COUNT, HIDDEN_COUNT, CLASS_COUNT = COURSE_SIZES
FLATTENED_SHAPE = (EXAMPLE_COUNT * (FEATURE_COUNT + 1), 1)
COURSE_SIZE_BY_ROLE = {
    "inputs": FEATURE_COUNT,
    "hidden": HIDDEN_COUNT,
    "classes": CLASS_COUNT,
    "m": EXAMPLE_COUNT,
}

type Values = Mapping[str, tuple[str, ObservedValue]]  # by role: the name, and its value


def collect_values(signature: Signature, roles: Roles, call: ObservedCall) -> Values:
    """Return the value in each role. An argument takes precedence over a global."""
    values = {infer_role(name) or "": (name, value) for name, value in call.global_values.items()}
    for name, role in zip(signature.parameters, roles, strict=False):
        values.pop(role, None)
        if name in call.arguments:
            values[role] = name, call.arguments[name]
    return values


def is_course_call(signature: Signature, roles: Roles, call: ObservedCall) -> bool:
    values = {role: value for role, (_, value) in collect_values(signature, roles, call).items()}
    example_count = count_examples(values.get("X"))
    has_scalar_sizes = all(
        values[role].shape == () for role in ("inputs", "hidden", "classes") if role in values
    )
    return (
        has_scalar_sizes
        and "y" in values
        and example_count > 0
        and example_count in values["y"].shape
        and not ("theta2" in roles and _has_swapped_matrices(values))
    )


def find_matrix_names(signature: Signature, calls: Sequence[ObservedCall]) -> Sequence[str]:
    """Return the unnumbered parameters to which a call passes the first and the second matrix."""
    return _match_matrices(list_matrix_candidates(signature), [call.arguments for call in calls])


def list_matrix_pairs(signature: Signature, calls: Sequence[ObservedCall]) -> list[Sequence[str]]:
    """Return each pair of free variables that may hold the first and the second matrix."""
    names = list_matrix_variables(signature)
    observations = [{**call.global_values, **call.constructor_arguments} for call in calls]
    if pair := _match_matrices(names, observations):
        return [pair]
    # Values of other shapes belong to another model. Without any values, both orders are searched.
    is_observed = any(name in values for name in names for values in observations)
    return [names, names[::-1]] if len(names) == 2 and not is_observed else []


def name_matrix_globals(
    signature: Signature, pair: Sequence[str], call: ObservedCall
) -> ObservedCall:
    """Return `call` with `pair` named for its roles, and no other free variable without a role."""
    roles = dict(zip(pair, ("theta1", "theta2"), strict=False))
    values = call.global_values.items()
    known_values = {
        name: value
        for name, value in values
        if name not in roles and (name not in signature.free_variables or infer_role(name))
    }
    matrices = {roles[name]: value for name, value in values if name in roles}
    return call._replace(global_values=known_values | matrices)


def _match_matrices(
    names: Sequence[str], observations: Sequence[Mapping[str, ObservedValue]]
) -> Sequence[str]:
    """Return the two `names` whose values have the shapes of the first and the second matrix."""
    for first, second in permutations(names, 2):
        for values in observations:
            if {first, second} <= values.keys():
                theta1, theta2 = values[first], values[second]
                unit_count = count_hidden_units({"theta1": ("", theta1), "theta2": ("", theta2)})
                if {*theta1.shape} == {unit_count, FEATURE_COUNT + 1}:
                    return first, second
    return ()


def _has_swapped_matrices(values: Mapping[str, ObservedValue]) -> bool:
    first, second = (values[role].shape if role in values else () for role in ("theta1", "theta2"))
    return CLASS_COUNT in first and FEATURE_COUNT + 1 in {*second} - {*first}


def count_examples(X: ObservedValue | None) -> int:
    """Return 0 unless `X` has the course's features along one axis."""
    if X is None or len(X.shape) != 2 or {X.shape, X.shape[::-1]} & {*WEIGHT_SHAPES}:
        return 0
    if X.shape == FLATTENED_SHAPE:
        return EXAMPLE_COUNT
    for features, examples in (X.shape[::-1], X.shape):
        if features in (FEATURE_COUNT, FEATURE_COUNT + 1):
            return examples
    return 0


def count_hidden_units(values: Values) -> int:
    """Return 0 unless the weights are those of a network for the course's data."""
    roles = ("weights", "theta1", "theta2")
    weight_count = sum(prod(values[role][1].shape) for role in roles if role in values)
    unit_count, rest = divmod(weight_count - CLASS_COUNT, FEATURE_COUNT + 1 + CLASS_COUNT)
    return 0 if rest else unit_count


def check_layer_size(role: str | None, size: float, values: Values) -> str:
    """Return what the data or the weights have, if `size` contradicts it."""
    if role == "classes" and size != CLASS_COUNT:
        return f"there are {CLASS_COUNT} classes"
    if role == "inputs" and size not in (FEATURE_COUNT, FEATURE_COUNT + 1):
        return f"each example has {FEATURE_COUNT} pixels"
    if role == "hidden" and (unit_count := count_hidden_units(values)) not in (0, size):
        return f"the weights are those of {unit_count} hidden units"
    return ""


def is_whole_array(value: ObservedValue) -> bool:
    entries = value.entries
    return entries is not None and entries.shape == value.shape and entries.ndim in (1, 2)
