"""The default call adapter: the reference's own arguments, in the reference's order."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from grader.arrays import Array, Inputs, Outputs, iter_leaves, map_leaves, reshape_like
from grader.load.program import DataFiles, Signature
from grader.spec.calling import (
    Call,
    Choice,
    Convention,
    FunctionQuery,
    Option,
    find_named_functions,
    format_call,
    normalize_name,
)
from grader.spec.keys import split_keyed_arrays

ROW_SHAPE, COLUMN_SHAPE = (1, -1), (-1, 1)
MAX_MIXED_VECTORS = 4  # each further vector doubles the combinations of rows and columns


class PositionalAdapter:
    """Passes vectors flat, as rows or as columns.

    `aliases` is a regex for other names of the function, after `normalize_name`.
    `gradient_of` and `exact_shapes` are those of the `Function`.
    """

    injectable_globals_pattern = ""
    usual_injectable_names: Sequence[str] = ()

    def __init__(
        self, aliases: str = "", gradient_of: Sequence[str] = (), exact_shapes: bool = False
    ) -> None:
        self.exact_shapes = exact_shapes
        self.aliases = aliases
        self.gradient_of = gradient_of

    def format_example(self, name: str, parameters: Sequence[str], outputs: Sequence[str]) -> str:
        call = format_call(name, parameters)
        return f"{', '.join(outputs)} = {call}" if outputs else call

    def find_candidates(
        self, functions: Sequence[Signature], query: FunctionQuery
    ) -> list[Signature]:
        if named_functions := find_named_functions(functions, query):
            return named_functions
        if query.strict or query.selected_names or not self.aliases:
            return []
        aliased_functions = [
            function
            for function in reversed(functions)
            if re.fullmatch(self.aliases, normalize_name(function.name))
            # With many more parameters, it is a different function with a similar name.
            and _count_required_parameters(function) <= len(query.inputs) + 1
        ]
        return aliased_functions or [
            function for function in reversed(functions) if self._find_switch(function, query)
        ]

    def iter_data_files(self, inputs: Inputs) -> Iterator[DataFiles]:
        return iter(())

    def list_choices(
        self, signature: Signature, query: FunctionQuery, confirmed: Convention | None
    ) -> list[Choice]:
        switch = self._find_switch(signature, query)
        accepts_inputs = switch or (
            _count_required_parameters(signature)
            <= self.count_arguments(query.inputs)
            <= len(signature.parameters)
        )
        # Octave has no flat vectors, so those in a struct or a cell array need a shape too.
        has_vectors = _contains_vector if signature.is_octave else _is_vector
        vector_names = [name for name, value in query.inputs.items() if has_vectors(value)]
        layouts = list(_iter_layouts(vector_names, signature.is_octave)) if accepts_inputs else []
        if self.exact_shapes and not signature.is_octave:
            layouts = layouts[:1]
        switches = [Option((True,), f"{switch}=True") if switch else Option(())]
        return [Choice("vectors", layouts, can_change_values=True), Choice("switches", switches)]

    def list_guesses(self, convention: Convention) -> list[str]:
        return []

    def find_shadowing_globals(self, signature: Signature) -> list[str]:
        return []

    def count_arguments(self, inputs: Inputs) -> int:
        return len(inputs)

    def arrange_inputs(self, convention: Convention, inputs: Inputs) -> Inputs:
        shapes = dict(convention.get_value("vectors"))
        return {
            name: _reshape_vectors(value, shapes[name]) if name in shapes else value
            for name, value in inputs.items()
        }

    def build_call(self, convention: Convention, inputs: Inputs) -> Call:
        arguments = self.arrange_inputs(convention, inputs).values()
        return Call([*arguments, *convention.get_value("switches")], {})

    def parse_outputs(
        self, convention: Convention, inputs: Inputs, result: Any, expected: Outputs
    ) -> Outputs:
        variable_names = self._find_variable_names(inputs, expected)
        outputs, unkeyed = split_keyed_arrays(result, list(expected), variable_names)
        remaining = {name: array for name, array in expected.items() if name not in outputs}
        in_order = zip(remaining, _regroup_arrays(unkeyed, list(remaining.values())), strict=True)
        outputs |= {name: array for name, array in in_order if array is not None}
        return {
            name: self._reshape_output(outputs[name], expected[name], convention)
            for name in expected
            if name in outputs
        }

    def _reshape_output(self, array: Array, expected: Array, convention: Convention) -> Array:
        """A flat `db` for a column `b` is a mistake, since `b - db` broadcasts to a matrix."""
        reshaped = reshape_like(array, expected)
        if self.exact_shapes and not convention.signature.is_octave and reshaped is not array:
            return reshaped if np.broadcast(array, expected).size == expected.size else array
        return reshaped

    def _find_variable_names(self, inputs: Inputs, expected: Outputs) -> dict[str, str]:
        """Map each gradient output to the name of its parameter, or its key in a dict parameter."""
        variables = iter_leaves({name: inputs[name] for name in self.gradient_of})
        return {
            name: str(path[-1])
            for name, (path, variable) in zip(list(expected)[1:], variables, strict=False)
            if np.shape(variable) == expected[name].shape
        }

    def _find_switch(self, signature: Signature, query: FunctionQuery) -> str:
        """Return the one extra parameter, if the function's name and its name spell an alias.

        For example, `sigmoid(z, derivative)` answers to the alias `sigmoidderivative`.
        """
        name = normalize_name(signature.name)
        extra_parameters = signature.parameters[len(query.inputs) :]
        if not self.aliases or len(extra_parameters) != 1 or re.fullmatch(self.aliases, name):
            return ""
        [parameter] = extra_parameters
        return parameter if re.fullmatch(self.aliases, name + normalize_name(parameter)) else ""


def _count_required_parameters(signature: Signature) -> int:
    """Return 0 for Octave, where any trailing argument may be omitted."""
    return 0 if signature.is_octave else len(signature.parameters) - len(signature.defaults)


def _is_vector(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _contains_vector(value: object) -> bool:
    return any(_is_vector(leaf) for _, leaf in iter_leaves(value))


def _reshape_vectors(value: object, shape: tuple[int, int]) -> object:
    return map_leaves(lambda leaf: leaf.reshape(shape) if _is_vector(leaf) else leaf, value)


def _iter_layouts(vector_names: Sequence[str], is_octave: bool) -> Iterator[Option]:
    """Yield options whose values pair each vector's name with a shape; none for flat vectors."""
    if not (vector_names and is_octave):  # Octave has no flat vectors.
        yield Option((), is_declared=True)
    if not vector_names:
        return
    yield Option(tuple((name, ROW_SHAPE) for name in vector_names), "vectors as rows")
    yield Option(tuple((name, COLUMN_SHAPE) for name in vector_names), "vectors as columns")
    if len(vector_names) > MAX_MIXED_VECTORS:
        return
    for shapes in product((ROW_SHAPE, COLUMN_SHAPE), repeat=len(vector_names)):
        if len(set(shapes)) > 1:
            layout = tuple(zip(vector_names, shapes, strict=True))
            row_names = ", ".join(name for name, shape in layout if shape == ROW_SHAPE)
            yield Option(layout, f"{row_names} in a row, other vectors as columns", is_rare=True)


def _regroup_arrays(
    arrays: list[Array | None], expected: Sequence[Array]
) -> Iterator[Array | None]:
    """Yield one of `arrays` for each of `expected`.

    One list of numbers is split into several scalar results, and a run of numbers or rows is
    stacked into one result.
    """
    only_array = arrays[0] if len(arrays) == 1 else None
    total_size = sum(array.size for array in expected)
    if only_array is not None and only_array.size == len(expected) == total_size:
        arrays = list(map(np.asarray, only_array.flat))
    for index, like in enumerate(expected):
        row_count = len(like) if like.ndim else 0
        rows = [
            array
            for array in arrays[:row_count]
            if array is not None and array.shape == like.shape[1:]
        ]
        has_enough_arrays = len(arrays) - row_count >= len(expected) - index - 1
        if row_count > 1 and len(rows) == row_count and has_enough_arrays:
            arrays = [np.stack(rows), *arrays[row_count:]]
        yield arrays.pop(0) if arrays else None
