"""The ways to vary one operation of the reference, and the words for each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from grader.diagnose.variation.operations import Change, History, Operation, Position, copy_array

RESULT = -1  # as `ValueRef.operand_index`
# What an operation does, by the names of the operators and of NumPy's functions.
OPERATION_KINDS = {
    **dict.fromkeys(("add", "iadd", "sub", "isub", "subtract"), "sum"),
    **dict.fromkeys(("mul", "imul", "multiply"), "product"),
    **dict.fromkeys(("truediv", "itruediv", "divide"), "quotient"),
    **dict.fromkeys(("matmul", "imatmul", "dot"), "matrix product"),
    **dict.fromkeys(("pow", "ipow", "power"), "power"),
    **dict.fromkeys(("gt", "ge", "lt", "le"), "comparison"),
    **dict.fromkeys(("sum", "mean", "var", "std", "prod", "cumsum", "norm"), "reduction"),
    **dict.fromkeys(("max", "min", "amax", "amin", "reduce", "logsumexp"), "reduction"),
    "getitem": "index",
    "neg": "negation",
}
BINARY_KINDS = ("sum", "product", "quotient", "matrix product", "power", "comparison")
# For each kind, the operations that are written in its place, and how a message says so.
OPERATOR_SWAPS: dict[str, dict[str, Callable[[Any, Any], Any]]] = {
    "sum": {"Two values are multiplied that should be added or subtracted": np.multiply},
    "product": {
        "A multiplication by {1} has become a division": np.divide,
        "A multiplication by {0} has become a division": lambda a, b: b / a,
        "Two values are added that should be multiplied": np.add,
        "An element-wise product has become a matrix product": np.matmul,
    },
    "quotient": {
        "A division by {1} has become a multiplication": np.multiply,
        "A quotient is inverted": lambda a, b: b / a,
        "A division is rounded down to an integer": np.floor_divide,
    },
    "matrix product": {
        "A matrix product has become an element-wise product": np.multiply,
        "The factors of a matrix product are in the wrong order": lambda a, b: b @ a,
    },
    "power": {"A power of {0} has become a multiplication": np.multiply},
}
# The element-wise functions that are mistaken for each other, as a message words them.
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "the sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "ReLU": lambda z: np.maximum(z, 0),
    "the exponential": np.exp,
    "the logarithm": np.log,
    "the square root": np.sqrt,
    "the square": np.square,
    "the absolute value": np.abs,
}


class ValueRef(NamedTuple):
    """An operand or the result of an operation, by position, so that any probe has it."""

    site: int
    occurrence: int
    operand_index: int

    def get_value(self, history: History) -> Any:
        operation = history[self.site][self.occurrence]
        index = self.operand_index
        return operation.result if index == RESULT else operation.operands[index]


class Variation(NamedTuple):
    code: str
    # {0} and {1} stand for the operands, {source} for `source`, and {factor} for a fitted one.
    template: str
    change: Change
    source: ValueRef | None = None  # an earlier value that the change uses


# Takes a recorded operation, and the earlier values that it could use by mistake.
type Rule = Callable[[Operation, Sequence[tuple[ValueRef, Any]]], Iterator[Variation]]


def is_variable(operation: Operation) -> bool:
    """Return whether the result is a real number or array, or a mask. Sizes are not varied."""
    result = operation.result
    is_mask = _get_kind(operation) == "comparison" and isinstance(result, np.ndarray)
    return is_mask or is_real(result)


def is_real(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def list_sources(
    history: History, earlier: Sequence[Position], is_relative: bool
) -> list[tuple[ValueRef, Any]]:
    """Return the distinct arrays of the `earlier` operations, the latest first.

    With `is_relative`, a reference is to a site's latest execution, as a variable in a loop is.
    """
    sources: dict[tuple[Any, bytes], tuple[ValueRef, Any]] = {}
    for site, occurrence in reversed(earlier):
        assert occurrence is not None
        operation = history[site][occurrence]
        for index, value in [(RESULT, operation.result), *enumerate(operation.operands)]:
            if is_real(value) and np.size(value) > 1:
                source = ValueRef(site, -1 if is_relative else occurrence, index)
                sources.setdefault((value.shape, value.tobytes()), (source, value))
    return list(sources.values())


def list_scalable_indices(operation: Operation) -> list[int]:
    """Return the result and, for a sum, each term, which may be a variable with other uses."""
    return [RESULT, 0, 1] if _get_kind(operation) == "sum" else [RESULT]


def build_scale_variation(index: int, factor: float) -> Variation:
    if index == RESULT:
        change = _map_result(lambda result: factor * result)
        return Variation("wrong-factor", "A value is off by a factor of {factor}", change)
    template = f"A term is off by a factor of {{factor}}: {{{index}}}"
    return Variation("wrong-factor", template, _map_operand(index, lambda term: factor * term))


# The rules


def omit_operand(operation: Operation, _: object) -> Iterator[Variation]:
    match _get_kind(operation):
        case "sum":
            yield Variation("term-missing", "A term is missing: {1}", _map_operand(1, _get_zeros))
            template = "A term is missing: {0}"
            if operation.name.startswith("i"):
                template = "A sum is overwritten instead of added to"
            without_first = _map_operand(0, _get_zeros)
            yield Variation("term-missing", template, without_first)
            if "sub" in operation.name:
                template = "{1} is used by itself, and should be subtracted from something"
                yield Variation("term-missing", template, lambda *call: -without_first(*call))
        case "product":
            for index in (1, 0):
                template = f"A factor is missing: {{{index}}}"
                yield Variation("factor-missing", template, _map_operand(index, _get_ones))
        case "quotient":
            change = _map_operand(1, _get_ones)
            yield Variation("factor-missing", "A division by {1} is missing", change)
        case "power":
            change = _map_operand(1, _get_ones)
            yield Variation("wrong-function", "An exponent is missing on {0}", change)


def reverse_sign(operation: Operation, _: object) -> Iterator[Variation]:
    if (kind := _get_kind(operation)) == "comparison":
        yield Variation("wrong-operator", "A comparison is reversed", _map_result(np.logical_not))
        return
    is_difference = kind == "sum" and "sub" in operation.name
    template = "A subtraction is reversed" if is_difference else "A sign is reversed"
    yield Variation("wrong-sign", template, _map_result(np.negative))
    for index in (1, 0) if kind == "sum" else ():
        template = f"A term has the wrong sign: {{{index}}}"
        yield Variation("wrong-sign", template, _map_operand(index, lambda value: -value))


def transpose_operand(operation: Operation, _: object) -> Iterator[Variation]:
    """Only a square matrix, since any other would raise an exception and give no values."""
    for index, operand in enumerate(operation.operands[:2]):
        if _is_square(operand):
            template = f"A transpose is missing, or should not be there, on {{{index}}}"
            yield Variation("wrong-transpose", template, _map_operand(index, np.transpose))
    if _is_square(operation.result):
        yield Variation("wrong-transpose", "A result is transposed", _map_result(np.transpose))


def change_axis(operation: Operation, _: object) -> Iterator[Variation]:
    if _get_kind(operation) != "reduction" or not isinstance(operation.operands[0], np.ndarray):
        return
    subject = f"A {operation.name}" if operation.name in ("sum", "mean") else "A sum or a maximum"

    def reduce_along(axis: int | None, operation: Operation, _: History) -> Any:
        keywords = {**operation.keywords, "axis": axis}
        return operation.function(operation.operands[0], **keywords)

    def drop_dimension(operation: Operation, _: History) -> Any:
        return operation._replace(keywords={**operation.keywords, "keepdims": False}).run()

    for axis in range(operation.operands[0].ndim):
        template = f"{subject} of {{0}} runs along the wrong axis"
        yield Variation("wrong-axis", template, partial(reduce_along, axis))
    template = f"{subject} of {{0}} covers all entries instead of one axis"
    yield Variation("wrong-axis", template, partial(reduce_along, None))
    if operation.keywords.get("keepdims"):
        template = f"{subject} of {{0}} loses its axis, and is then broadcast along the other"
        yield Variation("wrong-axis", template, drop_dimension)


def swap_reduction(operation: Operation, _: object) -> Iterator[Variation]:
    def reduce_with(function: Any, operation: Operation, _: History) -> Any:
        return operation._replace(function=function).run()

    if other := {"sum": np.mean, "mean": np.sum}.get(operation.name):
        template = f"A {operation.name} of {{0}} has become a {other.__name__}"
        yield Variation("wrong-factor", template, partial(reduce_with, other))


def swap_operator(operation: Operation, _: object) -> Iterator[Variation]:
    def apply(function: Callable[[Any, Any], Any], operation: Operation, _: History) -> Any:
        return function(*operation.operands)

    for template, function in OPERATOR_SWAPS.get(_get_kind(operation), {}).items():
        yield Variation("wrong-operator", template, partial(apply, function))


def swap_function(operation: Operation, _: object) -> Iterator[Variation]:
    operand: Any = operation.operands[0] if operation.operands else None
    if _get_kind(operation) or not is_real(operand):
        return
    if np.shape(operand) != np.shape(operation.result):
        return

    def apply(function: Callable[[Any], Any], operation: Operation, _: History) -> Any:
        return copy_array(function(operation.operands[0]))

    def apply_twice(operation: Operation, _: History) -> Any:
        return operation._replace(operands=(operation.run(), *operation.operands[1:])).run()

    # The name comes from the values, since that of a helper would quote the reference.
    names = (name for name, f in FUNCTIONS.items() if np.allclose(f(operand), operation.result))
    name = next(names, "a function")
    subject = name[0].upper() + name[1:] if " " in name else name
    yield Variation(
        "wrong-function", f"{subject} is not applied to {{0}}", partial(apply, np.asarray)
    )
    yield Variation("wrong-function", f"{subject} is applied twice to {{0}}", apply_twice)
    for other_name, function in FUNCTIONS.items():
        template = f"The wrong function, {other_name}, is applied to {{0}}"
        yield Variation("wrong-function", template, partial(apply, function))


def shift_slice(operation: Operation, _: object) -> Iterator[Variation]:
    def mirror(index: Any) -> Any:
        """Return the same count of entries from the other end: `1:` becomes `:-1`."""
        if isinstance(index, tuple):
            return tuple(map(mirror, index))
        if isinstance(index, slice):
            return slice(index.stop and -index.stop, -index.start if index.start else None)
        return -1 - index if type(index) is int else index

    if _get_kind(operation) == "index" and isinstance(operation.operands[0], np.ndarray):
        template = "An index or a slice takes the wrong end of {0}"
        yield Variation("wrong-slice", template, _map_operand(1, mirror))


def swap_operand(
    operation: Operation, sources: Sequence[tuple[ValueRef, Any]]
) -> Iterator[Variation]:
    def replace(index: int, source: ValueRef, operation: Operation, history: History) -> Any:
        return _map_operand(index, lambda _: source.get_value(history).copy())(operation, history)

    template = "The wrong value is used: {{source}} in place of {{{}}}"
    for index, operand in enumerate(operation.operands):
        for source, value in sources if is_real(operand) else ():
            if value.shape == np.shape(operand):
                change = partial(replace, index, source)
                yield Variation("wrong-variable", template.format(index), change, source)


def add_operand(
    operation: Operation, sources: Sequence[tuple[ValueRef, Any]]
) -> Iterator[Variation]:
    def combine(function: Any, source: ValueRef, operation: Operation, history: History) -> Any:
        return function(operation.run(), source.get_value(history))

    if not (kind := _get_kind(operation)):
        return
    for source, value in sources:
        if value.shape == np.shape(operation.result):
            change = partial(combine, np.multiply, source)
            yield Variation("extra-factor", "There is an extra factor: {source}", change, source)
            if kind in ("sum", "matrix product", "reduction"):
                change = partial(combine, np.add, source)
                yield Variation("extra-term", "There is an extra term: {source}", change, source)


def add_function(operation: Operation, _: object) -> Iterator[Variation]:
    for name, function in FUNCTIONS.items() if _get_kind(operation) != "comparison" else ():
        template = f"A value goes through {name}, and should not"
        yield Variation("wrong-function", template, _map_result(function))


# Of two variations that give the same values, that of the earlier rule is reported.
LOCAL_RULES: Sequence[Rule] = (
    reverse_sign,
    swap_reduction,
    omit_operand,
    transpose_operand,
    change_axis,
    swap_function,
    swap_operator,
    shift_slice,
)
# These give many variations of every operation, so they are the bulk of the search.
BROAD_RULES: Sequence[Rule] = (swap_operand, add_operand, add_function)


def _get_kind(operation: Operation) -> str:
    """Return "" for any other call, such as that of a helper of the reference."""
    is_helper = hasattr(getattr(operation.function, "__func__", operation.function), "__code__")
    kind = "" if is_helper or not operation.operands else OPERATION_KINDS.get(operation.name, "")
    return "" if kind in BINARY_KINDS and len(operation.operands) != 2 else kind


def _map_result(transform: Callable[[Any], Any]) -> Change:
    return lambda operation, _: transform(operation.run())


def _map_operand(index: int, transform: Callable[[Any], Any]) -> Change:
    def change(operation: Operation, _: History) -> Any:
        operands = list(operation.operands)
        operands[index] = transform(operands[index])
        return operation._replace(operands=tuple(operands)).run()

    return change


def _get_zeros(value: Any) -> Any:
    return np.zeros(np.shape(value))


def _get_ones(value: Any) -> Any:
    return np.ones(np.shape(value))


def _is_square(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and len(value) == value.shape[1] > 1
