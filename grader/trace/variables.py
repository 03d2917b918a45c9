"""The numbers and arrays that a Python variable holds, under the names that a trace gives them."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from types import CodeType, FrameType
from typing import Any

import numpy as np

from grader.arrays import LeafPath, iter_leaves

# A deeper or longer container is data, not a group of variables.
CONTAINER_LIMITS: Mapping[str, Any] = frozendict(max_depth=3, max_length=64)


def read_variable(frame: FrameType, name: str) -> Any:
    """Return the variable `name`, which may be `self.attribute`, or None if it is unbound."""
    owner, _, attribute = name.partition(".")
    is_global = owner in frame.f_code.co_names and owner not in frame.f_code.co_varnames
    value = frame.f_locals.get(owner, frame.f_globals.get(owner) if is_global else None)
    return getattr(value, attribute, None) if attribute else value


def iter_numeric_items(value: Any) -> Iterator[tuple[LeafPath, Any]]:
    """Yield each number and numeric array in `value`, with its path."""
    for path, leaf in iter_leaves(value, **CONTAINER_LIMITS):
        item = leaf.to_numpy() if hasattr(leaf, "to_numpy") else leaf  # pandas
        if is_numeric_array(item) or isinstance(item, Real | np.bool_):
            yield path, item


def evaluate_subscripts(frame: FrameType, name: str, keys: Sequence[CodeType]) -> tuple[str, ...]:
    """Return the subscript that each of `keys` gives in the variable `name`; none if one raises."""
    container = read_variable(frame, name)
    try:
        values = [eval(key, frame.f_globals, frame.f_locals) for key in keys]
        if not isinstance(container, Mapping):
            values = [range(len(container))[value] for value in values]
    except Exception:  # such as for a comprehension's variable
        return ()
    return tuple(format_subscript((value,)) for value in values)


def format_subscript(path: LeafPath) -> str:
    return "".join(f"[{key!r}]" for key in path)


def is_numeric_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
