"""The forms in which learners' functions take a network and its data.

To accept another form, add an `Option`. Its value converts the reference's input to that form.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array, Inputs, unroll
from grader.assignments.conventions.roles import Roles, infer_role, parse_default
from grader.assignments.network import Network, prepend_column
from grader.load.program import Signature
from grader.spec.calling import Choice, Convention, Defect, Option

# Every combination of the flags' values is an option, so these bound the number of calls.
MAX_VARIED_FLAGS = 3
MAX_MODE_STRINGS = 3


class LabelFormat(NamedTuple):
    first_label: int | None  # None if the function takes one-hot targets in place of labels
    arrange: Callable[[Array], Array]
    shift: int = 0  # added to each class number, cyclically
    dtype: str = ""  # if not that of the probe

    def encode(self, y: Array, output_count: int) -> Array:
        """Convert class numbers from 0."""
        if self.shift and output_count > 1:
            y = (y.astype(int) + self.shift) % output_count
        if self.first_label is None:
            labels = Network().encode_targets(y, output_count)
        else:
            # With one output unit the labels are the targets, so they stay 0 and 1.
            labels = y + (self.first_label if output_count > 1 else 0)
        # `dtype` is that of class numbers. As targets, unsigned ones would wrap around in `-y`.
        is_converted = self.dtype and output_count > 1
        return self.arrange(labels.astype(self.dtype) if is_converted else labels)


class Override(NamedTuple):
    """The value of one argument or global, in place of the one for its role."""

    name: str
    build_value: Callable[[Inputs], object]
    defect: Defect | None = None


class Unrolling(NamedTuple):
    """A layout of the two weight matrices in one vector."""

    orders: tuple[Any, ...]  # "C" or "F", for each matrix
    is_reversed: bool

    def flatten_matrices(self, thetas: Sequence[Array]) -> list[Array]:
        vectors = [theta.ravel(order) for theta, order in zip(thetas, self.orders, strict=True)]
        return vectors[::-1] if self.is_reversed else vectors

    def describe(self) -> str:
        if self.is_reversed:
            return "Theta2 before Theta1"
        first, second = ("row" if order == "C" else "column" for order in self.orders)
        return f"Theta1 {first} by {first}, but Theta2 {second} by {second}"


def to_column(values: Array) -> Array:
    return values.reshape(-1, 1)


def reshape_as_transpose(matrix: Array) -> Array:
    return matrix.reshape(matrix.shape[::-1])


def _add_bias(X: Array) -> Array:
    return prepend_column(X, 1)


ORDER = Choice(
    "order",
    [Option("C", "weights row by row"), Option("F", "weights column by column")],
    can_raise=False,
    can_change_values=True,
)

UNROLLING = Choice("unrolling", [Option(list)], can_raise=False, can_change_values=True)
# These apply only if the learner's own call passes the course's weights in this form.
UNUSUAL_UNROLLINGS = [
    Unrolling(orders, is_reversed)
    for orders, is_reversed in product(product("CF", repeat=2), (False, True))
    if is_reversed or orders[0] != orders[1]
]

LABELS = Choice(
    "labels",
    [
        Option(LabelFormat(0, np.ravel), "labels from 0"),
        Option(LabelFormat(1, np.ravel), "labels from 1"),
        Option(LabelFormat(1, to_column), "labels from 1 in a column"),
        Option(LabelFormat(0, to_column), "labels from 0 in a column"),
        Option(LabelFormat(None, np.asarray), "one-hot labels"),
        Option(LabelFormat(None, np.transpose), "one-hot labels in columns", is_rare=True),
        Option(LabelFormat(1, np.atleast_2d), "labels from 1 in a row", is_rare=True),
        Option(LabelFormat(None, np.asarray, shift=1), "one-hot labels, 0 first", is_rare=True),
        Option(
            LabelFormat(None, np.transpose, shift=1),
            "one-hot labels in columns, 0 first",
            is_rare=True,
        ),
    ],
    can_change_values=True,
)

EXAMPLES = Choice(
    "examples",
    [
        Option(np.asarray),
        Option(_add_bias, "X with its bias column"),
        Option(np.transpose, "examples in columns", is_rare=True),
        Option(lambda X: _add_bias(X).T, "examples in columns with a bias row", is_rare=True),
        Option(lambda X: to_column(_add_bias(X)), "X flattened with its bias column", is_rare=True),
    ],
)

# These are mistakes, so they apply only if the learner's own call passes X in this form.
BIAS_LAST = Option(lambda X: np.roll(_add_bias(X), -1, axis=1), "X with its bias column last")
BIAS_ZERO = Option(lambda X: prepend_column(X, 0), "X with a bias column of zeros")

# For a function that takes all the weight matrices as one argument.
PACKING = Choice(
    "packing",
    [
        Option(unroll),
        Option(lambda thetas, order: list(thetas), "the matrices in a list"),
        Option(
            lambda thetas, order: to_column(unroll(thetas, order)), "in one column", is_rare=True
        ),
        Option(
            lambda thetas, order: [None, *thetas], "the matrices in a list from 1", is_rare=True
        ),
    ],
)

# For a function that takes each weight matrix as an argument.
LAYOUT = Choice(
    "layout",
    [
        Option(list, "separate weight matrices"),
        Option(
            lambda thetas: [theta.T for theta in thetas],
            "separate, transposed weight matrices",
            is_rare=True,
        ),
    ],
)
# These apply only if the learner's own call passes the two matrices in this form.
MIXED_LAYOUTS = [
    Option(
        lambda thetas: [thetas[0].T, thetas[-1]], "separate weight matrices, the first transposed"
    ),
    Option(
        lambda thetas: [thetas[0], thetas[-1].T], "separate weight matrices, the second transposed"
    ),
]
RESHAPED_MATRICES = Option(
    lambda thetas: list(map(reshape_as_transpose, thetas)), "separate, reshaped weight matrices"
)

INPUT_SIZE_OFFSET = Choice(
    "input_size_offset", [Option(0), Option(1, "the input size counts the bias", is_rare=True)]
)

USE_MATRICES = Choice(
    "use_matrices", [Option(False), Option(True, "np.matrix arguments", is_rare=True)]
)

USE_DATAFRAMES = Choice("use_dataframes", [Option(False), Option(True, "pandas arguments")])


@cache  # so that the conventions of two such calls compare equal
def build_reshaped_option(order: Any, has_bias: bool, is_transposed: bool) -> Option:
    """Return the X that a reshape gives in place of a transpose; see `find_reshape_order`."""

    def reshape_examples(X: Array) -> Array:
        rows = _add_bias(X) if has_bias else X
        reshaped = rows.T.reshape(rows.shape, order=order)
        return reshaped.T if is_transposed else reshaped

    return Option(reshape_examples, "X reshaped with its bias" if has_bias else "X reshaped")


def build_order_choice(signature: Signature, confirmed: Convention | None) -> Choice:
    """Return the orders that are open, given the convention `confirmed` for another function."""
    options = list(ORDER.options)
    if signature.is_octave:  # Octave reshapes column by column
        options.reverse()
    # An optimiser passes the same vector to the cost function and to the gradient function.
    if confirmed and (order := confirmed.get_value("order")):
        options = [option for option in options if option.value == order]
    return ORDER._replace(options=options)


def build_gradient_order_choice(signature: Signature) -> Choice:
    """With separate weight matrices, a gradient vector may be unrolled in either order."""
    usual, other = build_order_choice(signature, None).options
    description = other.description.replace("weights", "the gradient")
    options = [usual._replace(description=""), other._replace(description=description)]
    # Unlike the order of the weights, it stays open once the cost is correct: see `can_raise`.
    return Choice("gradient_order", options, can_change_values=True)


def build_labels_choice(signature: Signature, confirmed: Convention | None) -> Choice:
    """Return the label formats that are open, given the convention `confirmed` for another one."""
    options = list(LABELS.options)
    # In the course's Octave code, `y` holds labels. Code that uses it as the targets has a
    # mistake that the one-hot options would hide.
    if signature.is_octave and "y" in signature.parameters:
        options = [
            option
            for option in options
            if option.value.first_label is not None and not option.is_rare
        ]
    if signature.is_octave:
        options.sort(key=lambda option: option.value.first_label != 1)
    if confirmed:
        # The cost function and the gradient function get labels from the same range.
        first_label = confirmed.get_value("labels").first_label
        if first_label is not None:
            options = [
                option for option in options if option.value.first_label in (first_label, None)
            ]
        options.sort(key=lambda option: option != confirmed.options["labels"])
    return LABELS._replace(options=options)


def build_packing_choice(signature: Signature) -> Choice:
    """Return PACKING, plus a dict for each pair of keys in the code, such as "W1" and "W2"."""
    dict_options = [
        _build_dict_option(key)
        for key in signature.lookup_keys
        if infer_role(key) == "theta1" and key.replace("1", "2") in signature.lookup_keys
    ]
    return PACKING._replace(options=[*PACKING.options, *dict_options])


@cache  # so that conventions with the same keys compare equal
def _build_dict_option(first_key: str) -> Option:
    def pack_dict(thetas: Sequence[Array], order: str) -> dict[str, Array]:
        return {
            first_key.replace("1", str(layer)): theta for layer, theta in enumerate(thetas, start=1)
        }

    return Option(pack_dict, "the matrices in a dict")


def build_flags_choice(signature: Signature, roles: Roles) -> Choice:
    """Return every combination of values for flags such as `regularize` or `mode`."""
    parameter_roles = zip(signature.parameters, roles, strict=False)
    names = [name for name, role in parameter_roles if role == "flag"][:MAX_VARIED_FLAGS]
    options = []
    for values in product(*(_list_flag_values(signature, name) for name in names)):
        settings = tuple(zip(names, values, strict=True))
        options.append(Option(settings, ", ".join(f"{name}={value!r}" for name, value in settings)))
    return Choice("flags", options, can_change_values=True, can_omit_outputs=bool(names))


def _list_flag_values(signature: Signature, name: str) -> list[object]:
    """Return the values to try for the flag `name`, its default first."""
    default = parse_default(signature, name)
    if name not in signature.mode_strings:
        return [False, True] if default is False else [True, False]
    values: list[object] = [default] if isinstance(default, str) else []
    values += signature.mode_strings[name][:MAX_MODE_STRINGS]
    values.append("both")  # a string that no branch tests for reaches the final `else`
    return list(dict.fromkeys(values))
