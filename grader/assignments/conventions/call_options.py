"""The options that reproduce one call on the course's data.

A value in a usual form, such as labels from 1, becomes the option that gives every probe that form.
Any other value is the learner's work, and is passed to the function as the file computed it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from grader.arrays import Array, Inputs, unroll
from grader.assignments.conventions import choices
from grader.assignments.conventions.call_values import (
    CLASS_COUNT,
    FEATURE_COUNT,
    FLATTENED_SHAPE,
    HIDDEN_COUNT,
    Values,
    check_layer_size,
    collect_values,
    count_examples,
    count_hidden_units,
    is_whole_array,
)
from grader.assignments.conventions.choices import LabelFormat
from grader.assignments.conventions.data_files import WEIGHTS_FILE_PATTERN
from grader.assignments.conventions.observed_labels import (
    EXAMPLE_COUNT,
    MISALIGNMENT,
    ExampleIndex,
    IdentifiedRows,
    build_label_options,
    find_label_problem,
    list_label_formats,
)
from grader.assignments.conventions.roles import Roles, infer_role
from grader.assignments.digits import COURSE_SIZES
from grader.load.program import UNSET_TYPE_NAME, DataFiles, ObservedCall, ObservedValue, Signature
from grader.location import SourceLocation
from grader.spec.calling import OWN_SIZES_CHOICE, Defect, Option

MAX_OWN_HIDDEN_COUNT = 1000  # the judge draws a probe of the size that the worker reports

type OptionsByChoice = dict[str, list[Option]]


def classify_call(
    signature: Signature,
    data_files: DataFiles,
    examples: ExampleIndex,
    roles: Roles,
    call: ObservedCall,
) -> OptionsByChoice:
    values = collect_values(signature, roles, call)
    X, y, weights = (values[role][1] if role in values else None for role in ("X", "y", "weights"))
    example_count = count_examples(X)
    options: OptionsByChoice = {}
    rows = None
    if X and example_count:
        rows = examples.identify_rows(X)
        options["examples"] = _classify_examples(X)
        # The order is that for the longer axis, which must be the examples'.
        if X.reshape_order and example_count > min(X.shape):
            has_bias, is_transposed = FEATURE_COUNT not in X.shape, X.shape[0] < X.shape[1]
            option = choices.build_reshaped_option(X.reshape_order, has_bias, is_transposed)
            defect = _build_reshape_defect(values["X"][0], X, call.location)
            options["examples"] = [option._replace(defect=defect)]
    if y and (example_count or EXAMPLE_COUNT) in y.shape:
        options["labels"] = _classify_labels(values["y"][0], y, rows, call.location)
    thetas = list(data_files[WEIGHTS_FILE_PATTERN].values())
    if weights and "weights" in roles and example_count:
        options |= _classify_weights(values["weights"][0], weights, thetas, call.location)
    elif {"theta1", "theta2"} <= {*roles} & values.keys() and example_count:
        options["layout"] = _classify_matrices(values, thetas[0], call.location)
    if signature.is_octave and "packing" in options:  # a flat vector is sent as a column
        options["packing"] = [choices.PACKING.options[0]]
    if signature.is_octave and options.get("order") and "labels" in options:
        # As in ex4.m, the course's weights fix the output of each of the course's labels.
        options["labels"] = [option for option in options["labels"] if option.value.shift >= 0]
    if "inputs" in values and (example_count or call.location is None):
        options["input_size_offset"] = [
            option._replace(is_rare=False)
            for option in choices.INPUT_SIZE_OFFSET.options
            if np.array_equal(values["inputs"][1].entries, FEATURE_COUNT + option.value)
        ]
    arrays = [value for value in call.arguments.values() if value.shape]
    if arrays and all(value.type_name == "ndarray" for value in arrays):
        options["use_matrices"] = [Option(False)]
    elif any(value.type_name == "matrix" for value in arrays):
        # Only some of the arguments may be matrices, and then neither option is exact.
        plain, matrices = choices.USE_MATRICES.options
        options["use_matrices"] = [matrices._replace(is_rare=False), plain]
    sizes = count_hidden_units(values) or HIDDEN_COUNT, example_count
    is_in_range = sizes[0] <= MAX_OWN_HIDDEN_COUNT and CLASS_COUNT <= example_count <= EXAMPLE_COUNT
    if is_in_range and sizes != (HIDDEN_COUNT, EXAMPLE_COUNT):
        options[OWN_SIZES_CHOICE] = [Option(sizes)]
    overrides = tuple(_iter_overrides(signature, roles, call, rows))
    defects = (override.defect for override in overrides if override.defect)
    options["overrides"] = [Option(overrides, defect=next(defects, None))]
    return {name: choice_options for name, choice_options in options.items() if choice_options}


def _classify_weights(
    name: str, weights: ObservedValue, thetas: Sequence[Array], location: SourceLocation | None
) -> OptionsByChoice:
    """Random initial weights have no order, but the course's trained ones do."""
    flat, _, column, _ = choices.PACKING.options
    is_vector = weights.entries is not None and weights.shape[1:] in ((), (1,))
    if weights.type_name != "ndarray" or not is_vector:
        return {}
    options = {"packing": [column._replace(is_rare=False) if weights.shape[1:] else flat]}
    vector = weights.entries.ravel()
    for order in choices.ORDER.options:
        if np.array_equal(vector, unroll(thetas, order.value)):
            return options | {"order": [order], "unrolling": list(choices.UNROLLING.options)}
    for unrolling in choices.UNUSUAL_UNROLLINGS:
        if np.array_equal(vector, unroll(unrolling.flatten_matrices(thetas))):
            message = f"Your call passes `{name}` with {unrolling.describe()}."
            defect = Defect("wrong-input", message, location)
            option = Option(unrolling.flatten_matrices, unrolling.describe(), defect=defect)
            return options | {"unrolling": [option]}
    return options


def _classify_matrices(
    values: Values, course_theta1: Array, location: SourceLocation | None
) -> list[Option]:
    """Return the layouts that give the two weight matrices their shapes."""
    (name, theta1), (_, theta2) = values["theta1"], values["theta2"]
    unit_count = count_hidden_units(values)
    if not 0 < unit_count <= MAX_OWN_HIDDEN_COUNT:
        return []
    matrices = np.empty((unit_count, FEATURE_COUNT + 1)), np.empty((CLASS_COUNT, unit_count + 1))
    if np.array_equal(theta1.entries, choices.reshape_as_transpose(course_theta1)):
        defect = _build_reshape_defect(name, theta1, location)
        return [choices.RESHAPED_MATRICES._replace(defect=defect)]
    return [
        option._replace(is_rare=False)
        for option in (*choices.LAYOUT.options, *choices.MIXED_LAYOUTS)
        if [matrix.shape for matrix in option.value(matrices)] == [theta1.shape, theta2.shape]
    ]


def _build_reshape_defect(
    name: str, matrix: ObservedValue, location: SourceLocation | None
) -> Defect:
    message = (
        f"`{name}` has been reshaped to {matrix.shape}, not transposed, so its columns are not"
        " the rows of the original matrix."
    )
    return Defect("wrong-input", message, matrix.location or location)


def _classify_examples(X: ObservedValue) -> list[Option]:
    """The first and last pixels are blank, so the corners of X show any bias unit."""
    assert X.entries is not None
    plain, with_bias, transposed, transposed_with_bias, flattened = choices.EXAMPLES.options
    if X.shape == FLATTENED_SHAPE:
        return [flattened._replace(is_rare=False)]
    is_transposed = X.shape[1] not in (FEATURE_COUNT, FEATURE_COUNT + 1)
    if X.shape[0 if is_transposed else 1] == FEATURE_COUNT:
        return [transposed._replace(is_rare=False) if is_transposed else plain]
    rows = X.entries.T if is_transposed else X.entries
    first, last = rows[[0, -1], 0], rows[[0, -1], -1]
    if (first == 1).all():
        return [transposed_with_bias._replace(is_rare=False) if is_transposed else with_bias]
    if is_transposed or not np.isfinite(rows).all():
        return []
    if (last == 1).all():
        return [choices.BIAS_LAST]
    return [] if first.any() or last.any() else [choices.BIAS_ZERO]


def _classify_labels(
    name: str, y: ObservedValue, rows: IdentifiedRows | None, location: SourceLocation | None
) -> list[Option]:
    if not is_whole_array(y):
        return []
    if defect := _find_label_defect(name, y, rows, location):
        constant = LabelFormat(None, _build_wrong_labels(y, defect))
        return [Option(constant, f"{name} as your file computes it", defect=defect)]
    return build_label_options(y, list_label_formats(y, rows))


def _iter_overrides(
    signature: Signature, roles: Roles, call: ObservedCall, rows: IdentifiedRows | None
) -> Iterator[choices.Override]:
    """Yield the values that differ from those which the adapter would pass."""
    role_by_name = {name: infer_role(name) for name in call.global_values}
    role_by_name |= dict(zip(signature.parameters, roles, strict=False))
    values = collect_values(signature, roles, call)
    labels_name, _ = values.get("y", ("", None))
    example_count = count_examples(values["X"][1] if "X" in values else None)
    for name, value in {**call.global_values, **call.arguments}.items():
        role, location = role_by_name.get(name), value.location or call.location
        if value.type_name == UNSET_TYPE_NAME and role and call.arguments:
            message = f"The global `{name}` is empty at this call. Declare it, and then assign it."
            yield choices.Override(name, lambda _: None, Defect("wrong-input", message, location))
        elif role is None and name not in call.arguments:  # only the file can compute this global
            if value.entries is not None and value.entries.shape == value.shape:
                yield choices.Override(name, _build_constant(value))
        elif role == "targets" and value.type_name == "NoneType":  # the function computes them
            yield choices.Override(name, _get_none)
        elif role in ("y", "targets") and name != labels_name and is_whole_array(value):
            if (example_count or EXAMPLE_COUNT) not in value.shape:
                continue
            if defect := _find_label_defect(name, value, rows, location):
                yield choices.Override(name, _build_wrong_labels(value, defect), defect)
            elif formats := list_label_formats(value, rows):
                dtype = value.dtype if value.type_name == "ndarray" else ""
                build = partial(_encode_labels, formats[0]._replace(dtype=dtype))
                yield choices.Override(name, build)
        # A role that is only guessed from the position is no ground for a finding.
        elif value.shape == () and value.entries is not None and role == infer_role(name):
            size = value.entries.item()
            if role == "m":
                is_constant = name in signature.constant_globals
                message = _check_example_count(size, example_count, is_constant)
            else:
                message = check_layer_size(role, size, values) if example_count else ""
            if message:
                defect = Defect("wrong-input", f"`{name}` is {size:g}, but {message}.", location)
                build_value = _build_constant(value)
                if size == EXAMPLE_COUNT:  # as a constant, it would be right on the whole data
                    build_value = partial(_count_with_surplus, EXAMPLE_COUNT - example_count)
                yield choices.Override(name, build_value, defect)


def _check_example_count(m: float, example_count: int, is_constant: bool) -> str:
    """Return what the data has, if `m` contradicts it. `example_count` is 0 if unknown."""
    if example_count:
        return "" if m == example_count else f"X has {example_count:,} examples"
    # Without a call, a computed count may be that of a training split.
    is_wrong = m != EXAMPLE_COUNT if is_constant else m in COURSE_SIZES
    return f"the course's data has {EXAMPLE_COUNT:,} examples" if is_wrong else ""


def _find_label_defect(
    name: str, y: ObservedValue, rows: IdentifiedRows | None, location: SourceLocation | None
) -> Defect | None:
    if not (problem := find_label_problem(y, rows)):
        return None
    message = f"On the course's data, `{name}` {problem}."
    return Defect("wrong-input", message, y.location or location)


def _get_none(inputs: Inputs) -> None:
    return None


def _count_with_surplus(surplus: int, inputs: Inputs) -> int:
    return len(inputs["X"]) + surplus


def _encode_labels(label_format: LabelFormat, inputs: Inputs) -> Array:
    return label_format.encode(inputs["y"], len(inputs["thetas"][-1]))


def _build_wrong_labels(y: ObservedValue, defect: Defect) -> Callable[[Any], Any]:
    """A probe's X is in the course's order, so a shuffle of X alone is applied to `y` instead."""
    return build_shuffled_labels(y) if MISALIGNMENT in defect.message else _build_constant(y)


def build_shuffled_labels(y: ObservedValue) -> Callable[[Any], Any]:
    shuffled = np.random.default_rng(0).permutation(y.entries, axis=int(np.argmax(y.shape)))
    return _build_constant(y._replace(entries=shuffled))


def _build_constant(value: ObservedValue) -> Callable[[Any], Any]:
    """Return a function that ignores its argument and gives `value` in its own type."""
    assert value.entries is not None
    array = value.entries.astype(value.dtype)
    constant = array if array.ndim else array.item()
    return lambda _: constant
