"""Matching the keys of a returned dict or Octave struct to the names of a function's outputs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from grader.arrays import Array, Outputs, list_leaves
from grader.paths import simplify_name

# What marks a name as a gradient's: dW1, grad_W1, dJ_dW1, W1_grad. Each pattern is tried alone,
# because a name can match several: "dgamma" and "deltaW" both start with "d".
_GRADIENT_AFFIXES = (
    *("^d", "^g", "^grads?", "^gradients?", "^delta", "^nabla"),
    *("^d[jlecf]d?", "^d(?:loss|cost)d?", "grads?$", "gradients?$"),
)


def split_keyed_arrays(
    result: Any, names: Sequence[str], variable_names: Mapping[str, str] = frozendict()
) -> tuple[Outputs, list[Array | None]]:
    """Return the arrays of `result` whose dict keys identify one of `names`, and its other leaves.

    `variable_names` maps the name of a gradient output to that of the input it belongs to.
    Only the keys decide, never the values, so swapped gradients stay swapped.
    """
    leaves = list(_iter_keyed_leaves(result))
    keys = {index: key for index, (key, leaf) in enumerate(leaves) if key and leaf is not None}
    indices = {key: index for index, key in keys.items() if key in names}

    other_indices = [index for index in range(len(leaves)) if index not in indices.values()]
    other_names = [name for name in names if name not in indices]
    other_keys = {index: key for index, key in keys.items() if index in other_indices}
    similar_indices = _match_similar_keys(other_keys, other_names, variable_names)
    # Keys that come after a full set of results belong to something else: `dx, {"x": x}`.
    if set(similar_indices.values()).intersection(other_indices[: len(other_names)]):
        indices |= similar_indices

    keyed = {
        name: leaf for name, index in indices.items() if (leaf := leaves[index][1]) is not None
    }
    unkeyed = [leaf for index, (_, leaf) in enumerate(leaves) if index not in indices.values()]
    return keyed, unkeyed


def _iter_keyed_leaves(value: Any, key: str = "") -> Iterator[tuple[str, Array | None]]:
    """Yield each leaf with the innermost key under which it is the only leaf, or else ""."""
    if isinstance(value, dict):
        for item_key, item in value.items():
            yield from _iter_keyed_leaves(item, str(item_key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _iter_keyed_leaves(item, key if len(value) == 1 else "")
    else:
        yield key, list_leaves(value)[0]


def _match_similar_keys(
    keys: Mapping[int, str], names: Sequence[str], variable_names: Mapping[str, str]
) -> dict[str, int]:
    """Map names to the indices of `keys`. The rules go from the closest match to the loosest."""

    def have_same_stem(key: str, name: str) -> bool:
        return not _list_stems(key).isdisjoint(_list_stems(name))

    def is_gradient_of(key: str, name: str) -> bool:
        return simplify_name(name) in _list_stems(key)

    rules: list[Callable[[str, str], bool]] = [
        lambda key, name: key == f"d{name}",  # keeps the case, to tell dW from dw
        lambda key, name: simplify_name(key) == simplify_name(name),
        have_same_stem,
        lambda key, name: is_gradient_of(key, name) or is_gradient_of(name, key),
        lambda key, name: is_gradient_of(key, variable_names.get(name, "")),
        lambda key, name: key == variable_names.get(name),
    ]
    indices: dict[str, int] = {}
    for is_match in rules:
        for index, key in keys.items():
            matches = [name for name in names if name not in indices and is_match(key, name)]
            if len(matches) == 1 and index not in indices.values():
                indices[matches[0]] = index
    return indices


def _list_stems(name: str) -> set[str]:
    """Return the variables that `name` may be the gradient of, normalized."""
    name = simplify_name(name)
    return {re.sub(affix, "", name) for affix in _GRADIENT_AFFIXES} - {name, ""}
