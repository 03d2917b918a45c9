"""Pairs the arrays of a gradient with those of x: by position, by key, or by a key such as dW."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from grader.arrays import LeafPath
from grader.gradcheck.structure import format_path, get_children, iter_leaves
from grader.gradcheck.tensors import has_float_dtype, is_tensor

# Each captures the name of the variable in a usual name of its gradient. `dL_dW` precedes `dW`.
GRADIENT_NAME_PATTERNS = (
    r"d[A-Za-z]*[_/]?d(.+)",
    r"_?(?:gradients?|grads?|nabla|delta|d|g)_?(.+)",
    r"(.+?)_?(?:[Gg]radients?|[Gg]rads?|bar)",
)


class StructureMismatchError(Exception):
    """The gradient does not have the structure of x."""


def list_variable_names(gradient_name: Hashable) -> list[str]:
    """Return the names whose gradient `gradient_name` may denote: "W" for "dW" or "W_grad"."""
    if not isinstance(gradient_name, str):
        return []
    matches = (re.fullmatch(pattern, gradient_name) for pattern in GRADIENT_NAME_PATTERNS)
    return [match[1] for match in matches if match]


def pair_leaves(node: Any, gradient: Any, path: LeafPath = ()) -> Iterator[tuple[LeafPath, Any]]:
    """Yield the path of each leaf of `node` that `gradient` covers, and its part of `gradient`.

    Raises:
        StructureMismatchError: `gradient` does not have the structure of `node`.
    """
    children = get_children(node)
    if gradient is None and path:
        return
    if children is None:
        # SciPy's sparse types have `toarray`. The gradient of an embedding may be one.
        yield path, gradient.toarray() if hasattr(type(gradient), "toarray") else gradient
        return
    is_sequence = isinstance(gradient, list | tuple) or is_tensor(gradient)
    if is_sequence and not isinstance(node, Mapping):
        pairs = _pair_by_position(node, children, gradient, path)
    else:
        pairs = _pair_by_key(node, children, gradient, path)
    for child_path, child, child_gradient in pairs:
        yield from pair_leaves(child, child_gradient, (*path, *child_path))


def _pair_by_position(
    node: Any, children: dict[Hashable, Any], gradient: Any, path: LeafPath
) -> list[tuple[LeafPath, Any, Any]]:
    """Pair with the items of a sequence, or with the floating-point arrays of an object."""
    targets: list[tuple[LeafPath, Any]] = [((key,), child) for key, child in children.items()]
    if not isinstance(node, list | tuple):
        targets = [
            (leaf_path, leaf)
            for leaf_path, leaf in iter_leaves(node)
            if has_float_dtype(leaf) and hasattr(leaf, "shape")
        ]
    item_count = len(gradient) if isinstance(gradient, list | tuple) or np.ndim(gradient) else 0
    if item_count != len(targets):
        raise StructureMismatchError(
            f"{format_path('x', path)} has {len(targets)} items, "
            f"but {format_path('grad', path)} has {item_count}"
        )
    return [(*target, item) for target, item in zip(targets, gradient, strict=True)]


def _pair_by_key(
    node: Any, children: dict[Hashable, Any], gradient: Any, path: LeafPath
) -> list[tuple[LeafPath, Any, Any]]:
    """Pair by name. A key that names nothing in `node`, such as that of dZ, is ignored."""
    items = {} if isinstance(gradient, list | tuple) else get_children(gradient) or {}
    targets: dict[Hashable, tuple[LeafPath, Any]] = {
        key: ((key,), child) for key, child in children.items()
    }
    if not items.keys() <= targets.keys():
        targets = _index_descendants(node) | targets
    pairs = {}
    for key, item in items.items():
        names = [key, *list_variable_names(key)]
        if not isinstance(node, Mapping):
            # A model may store dW beside W, and is not a function of dW.
            names = [*(name for name in names if name not in items), key]
        if target := next((targets[name] for name in names if name in targets), None):
            pairs[target[0]] = (*target, item)
    if children and not pairs:
        raise StructureMismatchError(
            f"{format_path('x', path)} has the keys {list(children)}, "
            f"but {format_path('grad', path)} has {list(items) or 'none'}"
        )
    return list(pairs.values())


def _index_descendants(node: Any) -> dict[Hashable, tuple[LeafPath, Any]]:
    """Index the leaves by path, by dotted path, and by their last key where that is unique."""
    leaves = list(iter_leaves(node))
    key_counts = Counter(path[-1] for path, _ in leaves)
    index: dict[Hashable, tuple[LeafPath, Any]] = {}
    for path, leaf in leaves:
        index[path] = index[".".join(map(str, path))] = path, leaf
        if key_counts[path[-1]] == 1 and isinstance(path[-1], str):
            index[path[-1]] = path, leaf
    return index
