"""Naming a number or an array in terms that the learner knows, none of them the reference's."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from grader.arrays import Array, Inputs, LeafPath, iter_leaves
from grader.comparison import MATCH_TOLERANCE, compute_relative_error
from grader.trace.record import Trace

MAX_PLAIN_SIZE = 2  # a factor up to this is likelier to be a constant than a size
AXIS_NAMES = ("rows", "columns")


class ValueNamer:
    """Uses the variables of the submission's `trace`, and else the names of the `inputs`."""

    def __init__(self, inputs: Inputs, trace: Trace | None = None) -> None:
        named_values = [value for value in trace.values if value.name] if trace else []
        # A name that one line gives to arrays of several shapes is that of a dict or a list.
        assignments = {(value.name, value.location, value.array.shape) for value in named_values}
        shape_counts = Counter((name, location) for name, location, _ in assignments)
        self._variables = [
            value for value in named_values if shape_counts[value.name, value.location] == 1
        ]
        self._leaves = {
            path: np.asarray(leaf, float)
            for path, leaf in iter_leaves(inputs)
            if isinstance(leaf, np.ndarray | np.number | float | int)
        }

    def find_name(self, array: Array) -> str:
        """Return the name of a variable or an input that equals `array`, or ""."""
        if array.size > 1 and np.ptp(array) == 0:
            return ""  # zeros or ones identify nothing
        variables = ((value.name, value.array) for value in self._variables)
        inputs = ((_format_path(path), leaf) for path, leaf in self._leaves.items())
        # A plain name is better than `cache[1]`.
        for name, value in sorted((*variables, *inputs), key=lambda item: "[" in item[0]):
            if compute_relative_error(value.squeeze(), array.squeeze()) <= MATCH_TOLERANCE:
                return f"`{name}`"
        return ""

    def get_input_name(self, path: LeafPath) -> str:
        return self.find_name(self._leaves[path]) or f"`{_format_path(path)}`"

    def describe_number(self, number: float) -> str:
        """Return for example "−2", or "1/7 (7 is the number of rows of `X`)"."""
        sign, magnitude = "−" if number < 0 else "", abs(number)
        is_fraction = 0 < magnitude < 1 and _is_integer(1 / magnitude)
        base = 1 / magnitude if is_fraction else magnitude
        text = f"{sign}{'1/' if is_fraction else ''}{base:.4g}"
        if not (_is_integer(base) and (size := self._describe_size(round(base)))):
            return text
        return f"{text} ({round(base)} is {size})" if is_fraction or sign else f"{text} ({size})"

    def _describe_size(self, size: int) -> str:
        for path, leaf in sorted(self._leaves.items(), key=lambda item: -item[1].size):
            if size in leaf.shape and size > MAX_PLAIN_SIZE:
                axis, name = leaf.shape.index(size), self.get_input_name(path)
                if leaf.ndim == 2:
                    return f"the number of {AXIS_NAMES[axis]} of {name}"
                return f"the length of {f'axis {axis} of ' if leaf.ndim > 1 else ''}{name}"
        return ""


def join_words(words: Sequence[str]) -> str:
    """Return for example "a, b and c"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def _is_integer(number: float) -> bool:
    return math.isclose(number, round(number), rel_tol=10 * MATCH_TOLERANCE)


def _format_path(path: LeafPath) -> str:
    """Return a dict's key alone, since learners know `W1` better than `params["W1"]`."""
    name = ""
    for key in path:
        name = key if isinstance(key, str) else f"{name}[{key}]"
    return name
