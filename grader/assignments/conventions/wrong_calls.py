"""The options for a call that has the course's data, but in other roles than its parameters'."""

from collections.abc import Iterator
from itertools import permutations
from math import prod

from grader.assignments.conventions.call_options import (
    OptionsByChoice,
    build_shuffled_labels,
    classify_call,
)
from grader.assignments.conventions.call_values import (
    CLASS_COUNT,
    COURSE_SIZE_BY_ROLE,
    Values,
    collect_values,
    count_examples,
    count_hidden_units,
    is_course_call,
    is_whole_array,
)
from grader.assignments.conventions.choices import LabelFormat
from grader.assignments.conventions.guesses import ROLE_DESCRIPTIONS
from grader.assignments.conventions.observed_labels import ExampleIndex, is_misaligned
from grader.assignments.conventions.roles import Roles, infer_role
from grader.load.program import DataFiles, ObservedCall, Signature
from grader.location import SourceLocation
from grader.spec.calling import Defect, Option

ARRAY_ROLES = ("weights", "theta1", "theta2", "X", "y")
SCALAR_ROLES = ("lambda", "rate", *COURSE_SIZE_BY_ROLE)


def classify_wrong_call(
    signature: Signature,
    data_files: DataFiles,
    examples: ExampleIndex,
    roles: Roles,
    call: ObservedCall,
) -> OptionsByChoice:
    """Return the options for a call that has the course's data, but not as `roles` require."""
    values = collect_values(signature, roles, call)
    for actual_roles in _iter_rearranged_roles(signature, roles, call):
        # Weights that fit are not data, though 10 hidden units have the shape of 10 examples.
        keeps_weights = count_hidden_units(values) in (
            0,
            count_hidden_units(collect_values(signature, actual_roles, call)),
        )
        if keeps_weights and is_course_call(signature, actual_roles, call):
            defect = _find_order_defect(signature, actual_roles, call.location)
            options = classify_call(signature, data_files, examples, actual_roles, call)
            return options | {"roles": [Option(actual_roles, defect=defect)]}
    if signature.computed_parameters:  # the forward pass may select the rows of X
        return {}
    if label_option := _build_unrelated_labels(values, examples, call):
        options = classify_call(signature, data_files, examples, roles, call)
        return options | {"roles": [Option(roles)], "labels": [label_option]}
    return {}


def _iter_rearranged_roles(
    signature: Signature, roles: Roles, call: ObservedCall
) -> Iterator[Roles]:
    """Yield each way to give the array roles to the arrays. The scalar roles keep their order."""
    array_indices, scalar_indices = list[int](), list[int]()
    for index, (name, role) in enumerate(zip(signature.parameters, roles, strict=False)):
        if role in ARRAY_ROLES + SCALAR_ROLES and (value := call.arguments.get(name)):
            is_scalar = value.entries is not None and not value.shape
            (scalar_indices if is_scalar else array_indices).append(index)
    array_roles = [role for role in roles if role in ARRAY_ROLES]
    scalar_roles = [role for role in roles if role in SCALAR_ROLES]
    if (len(array_indices), len(scalar_indices)) == (len(array_roles), len(scalar_roles)):
        for indices in permutations(array_indices):
            moved = dict(zip([*indices, *scalar_indices], array_roles + scalar_roles, strict=True))
            yield tuple(moved.get(index, role) for index, role in enumerate(roles))


def _find_order_defect(
    signature: Signature, roles: Roles, location: SourceLocation | None
) -> Defect | None:
    """A parameter whose name indicates no role is no ground for a finding."""
    clauses = [
        f"{ROLE_DESCRIPTIONS[role]} as `{name}`"
        for name, role in zip(signature.parameters, roles, strict=False)
        if role in ARRAY_ROLES and infer_role(name) not in (None, role)
    ]
    message = f"Your call of {signature.name} passes {', '.join(clauses)}."
    return Defect("wrong-input", message, location) if clauses else None


def _build_unrelated_labels(
    values: Values, examples: ExampleIndex, call: ObservedCall
) -> Option | None:
    """Return the option for a `y` of another length than X, unless its first labels match X.

    A function that loops over the shorter of the two is right if they do.
    """
    if not ("X" in values and "y" in values):
        return None
    (examples_name, X), (name, y) = values["X"], values["y"]
    example_count = count_examples(X)
    # With a further array, such as the indices of a batch, the function may select the labels.
    array_names = {name for name, value in call.arguments.items() if value.shape}
    known_names = {values[role][0] for role in (*ARRAY_ROLES, "sizes") if role in values}
    if not (example_count and {name, examples_name} <= array_names <= known_names):
        return None
    if prod(y.shape) == example_count * CLASS_COUNT:  # flattened one-hot targets
        return None
    if examples.identify_rows(y):
        problem = "holds examples, not labels"
    elif is_whole_array(y) and (rows := examples.identify_rows(X)) and is_misaligned(y, rows):
        problem = "does not hold their labels"
    else:
        return None
    message = (
        f"Your call passes {example_count:,} examples as `{examples_name}`, but `{name}`, of shape"
        f" {y.shape}, {problem}."
    )
    labels = LabelFormat(None, build_shuffled_labels(y))
    defect = Defect("wrong-input", message, call.location)
    return Option(labels, f"{name} as your file computes it", defect=defect)
