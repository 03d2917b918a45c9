"""Which of the learner's own calls count, and the options that they leave open together."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from grader.arrays import find_distinct_values
from grader.assignments.conventions import choices
from grader.assignments.conventions.call_options import OptionsByChoice, classify_call
from grader.assignments.conventions.call_values import (
    CLASS_COUNT,
    COURSE_SIZE_BY_ROLE,
    Values,
    check_layer_size,
    collect_values,
    count_hidden_units,
    is_course_call,
    is_whole_array,
)
from grader.assignments.conventions.data_files import DATA_FILE_PATTERN
from grader.assignments.conventions.observed_labels import ExampleIndex
from grader.assignments.conventions.roles import Roles
from grader.load.program import DataFiles, ObservedCall, ObservedValue, Signature
from grader.location import SourceLocation
from grader.spec.calling import OWN_SIZES_CHOICE, Defect, Option
lazy from grader.assignments.conventions.wrong_calls import classify_wrong_call


class Evidence(NamedTuple):
    options: OptionsByChoice  # only for the choices that the calls settle
    location: SourceLocation | None  # of the first call on the course's data
    has_assumed_data: bool  # that call loads a file which is taken to be a copy of the course's


def collect_evidence(
    signature: Signature,
    role_orders: Sequence[Roles],
    calls: Sequence[ObservedCall],
    data_files: DataFiles,
) -> Evidence:
    """Return the options of any call on the course's data, since a file may also hold drafts."""
    options: OptionsByChoice = {}
    first_call = None
    examples = ExampleIndex(data_files[DATA_FILE_PATTERN])
    list_options = partial(classify_call, signature, data_files, examples)
    partial_labels: list[ObservedValue] = []  # of calls on too few examples to show every class
    unfitting_calls = []
    for call in calls:
        fitting_orders = _select_role_orders(signature, role_orders, call)
        values = collect_values(signature, role_orders[0], call)
        if _has_other_classes(values) or (call.has_assumed_data and _has_other_sizes(values)):
            continue
        if call.arguments and fitting_orders:
            first_call = first_call or call
            call_options = list_options(fitting_orders[0], call)
            call_options["roles"] = list(map(Option, fitting_orders))
            if "labels" not in call_options:
                partial_labels.append(collect_values(signature, fitting_orders[0], call)["y"][1])
        elif call.is_by_optimizer:
            call_options = {"packing": _list_packing_options(signature, call.location)}
        elif call.location is None:
            call_options = list_options(role_orders[0], call)
        else:
            unfitting_calls.append(call)
            continue
        for name, new_options in call_options.items():
            options[name] = list(dict.fromkeys([*options.get(name, ()), *new_options]))
    # Beside any call that may be right, a wrong one is taken to be a draft.
    if not (first_call or any(call.is_unfollowable or call.has_assumed_data for call in calls)):
        for call in unfitting_calls:
            if wrong := classify_wrong_call(signature, data_files, examples, role_orders[0], call):
                return Evidence(wrong, call.location, False)
    del options.get(OWN_SIZES_CHOICE, [])[1:]  # no search is needed among them
    if not all(_fits_any_format(y, options.get("labels", ())) for y in partial_labels):
        options.pop("labels", None)  # the call that settled them may be a draft
    if not first_call:
        return Evidence(options, None, False)
    return Evidence(options, first_call.location, first_call.has_assumed_data)


def _has_other_classes(values: Values) -> bool:
    """Return whether the labels and the network agree on another number of classes than 10."""
    if "y" not in values or not is_whole_array(y := values["y"][1]):
        return False
    count = min(y.shape) if y.entries.squeeze().ndim == 2 else len(find_distinct_values(y.entries))
    if count == CLASS_COUNT or count_hidden_units(values):
        return False
    if "classes" in values:
        return np.array_equal(values["classes"][1].entries, count)
    return "weights" in values or "theta2" in values


def _has_other_sizes(values: Values) -> bool:
    """Return whether the program is written for other data than the course's."""
    sizes = {role: value.entries for role, (_, value) in values.items() if value.shape == ()}
    targets = [values[role][1].shape for role in ("y", "targets") if role in values]
    return any(
        check_layer_size(role, sizes[role].item(), values)
        for role in ("inputs", "classes")
        if sizes.get(role) is not None
    ) or any(len(shape) == 2 and min(shape) not in (1, CLASS_COUNT) for shape in targets)


def _fits_any_format(y: ObservedValue, label_options: Sequence[Option]) -> bool:
    examples = (
        option.value.encode(np.arange(CLASS_COUNT), CLASS_COUNT) for option in label_options
    )
    return any(
        len(y.shape) == labels.ndim and np.isin(y.entries, labels).all() for labels in examples
    )


def _list_packing_options(signature: Signature, location: SourceLocation | None) -> list[Option]:
    """Return the packings for a function that the optimizer call at `location` would be given."""
    flat, *others = choices.build_packing_choice(signature).options
    message = f"{signature.name} is right, but not for the flat vector that this optimiser passes."
    warning = Defect("optimizer-mismatch", message, location)
    return [flat, *(option._replace(warning=warning) for option in others)]


def departs_from_starter(signature: Signature, roles: Roles, call: ObservedCall) -> bool:
    """Return whether a call on other data may use labels other than the starter's."""
    _, labels = collect_values(signature, roles, call).get("y", ("", None))
    if call.has_assumed_data:
        return True
    if not (call.arguments and labels and labels.entries is not None):
        return call.is_unfollowable
    if signature.is_octave:
        return labels.shape[1:] != (1,) or labels.entries.min(initial=1) < 1
    return len(labels.shape) != 1 or labels.entries.min(initial=1) > 0


def _select_role_orders(
    signature: Signature, role_orders: Sequence[Roles], call: ObservedCall
) -> list[Roles]:
    """Return the orders under which `call` has the course's data and the most of its sizes."""

    def count_course_sizes(roles: Roles) -> int:
        values = collect_values(signature, roles, call)
        return sum(
            role in values and np.array_equal(values[role][1].entries, size)
            for role, size in COURSE_SIZE_BY_ROLE.items()
        )

    orders = [roles for roles in role_orders if is_course_call(signature, roles, call)]
    best_count = max(map(count_course_sizes, orders), default=0)
    return [roles for roles in orders if count_course_sizes(roles) == best_count]
