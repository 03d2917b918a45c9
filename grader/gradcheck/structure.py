"""Walks and rebuilds the caller's nested data: containers, dataclasses and model objects."""

import copy
import dataclasses
import inspect
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.arrays import LeafPath
from grader.gradcheck.tensors import convert_to_real_array, is_tensor


class Attribute(str):
    """A key of a path that is the name of an attribute."""

    __slots__ = ()


def get_children(node: Any) -> dict[Hashable, Any] | None:
    """Return the items or attributes of `node` by key, or None if it is a leaf."""
    if is_tensor(node) or _is_array_literal(node):
        return None
    if isinstance(node, Mapping):
        return dict(node)
    if isinstance(node, list | tuple):
        return dict(enumerate(node))
    if hasattr(type(node), "named_parameters"):  # a torch.nn.Module
        return {Attribute(name): parameter for name, parameter in node.named_parameters()}
    if is_object(node):
        return {Attribute(name): value for name, value in get_attributes(node).items()}
    return None


def is_object(node: Any) -> bool:
    """Return whether the attributes of `node` may hold a model's state, unlike a logger's."""
    if (
        isinstance(node, type)
        or is_tensor(node)
        or inspect.isroutine(node)
        or inspect.ismodule(node)
    ):
        return False
    module_name, class_name = type(node).__module__, type(node).__name__
    # A class that `exec` defines claims to be from `builtins`, but is not found there.
    is_standard = module_name.partition(".")[0] in sys.stdlib_module_names and (
        hasattr(sys.modules.get(module_name), class_name)
    )
    return isinstance(node, SimpleNamespace) or (not is_standard and bool(get_attributes(node)))


def is_model(node: Any) -> bool:
    """Return whether `node` is an object that a copy cannot replace, as it may hold aliases."""
    is_record = isinstance(node, (dict, list, tuple, Mapping)) or dataclasses.is_dataclass(node)
    return not is_record and is_object(node)


def get_attributes(node: Any) -> dict[str, Any]:
    """Return the attributes of an instance: those in its `__dict__`, and those in its slots."""
    slot_names = [
        name
        for base in type(node).__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if inspect.ismemberdescriptor(member) and hasattr(node, name)
    ]
    return {name: getattr(node, name) for name in slot_names} | getattr(node, "__dict__", {})


def iter_leaves(
    node: Any, path: LeafPath = (), ancestor_ids: tuple[int, ...] = ()
) -> Iterator[tuple[LeafPath, Any]]:
    """Yield the path and value of each leaf. A reference back to an ancestor is skipped."""
    children = get_children(node)
    if children is None:
        yield path, node
    elif id(node) not in ancestor_ids:
        for key, child in children.items():
            yield from iter_leaves(child, (*path, key), (*ancestor_ids, id(node)))


def replace_leaves(node: Any, leaves: Mapping[LeafPath, Any], in_place: bool = False) -> Any:
    """Return `node` with `leaves` at their paths. A model is always modified in place."""
    if () in leaves:
        return leaves[()]
    if not leaves:
        return node
    if type(node) is dict and not in_place and all(len(path) == 1 for path in leaves):
        return node | {key: leaf for (key,), leaf in leaves.items()}  # the usual case, in each call
    in_place = in_place or is_model(node)
    leaves_by_key: dict[Hashable, dict[LeafPath, Any]] = defaultdict(dict)
    for path, leaf in leaves.items():
        leaves_by_key[path[0]][path[1:]] = leaf
    children = {
        key: replace_leaves(_get_child(node, key), child_leaves, in_place)
        for key, child_leaves in leaves_by_key.items()
    }
    if isinstance(node, tuple):
        items = [children.get(index, item) for index, item in enumerate(node)]
        return type(node)(*items) if hasattr(node, "_fields") else tuple(items)
    if isinstance(node, Mapping) and not isinstance(node, dict):
        return {**node, **children}
    result = node if in_place else copy.copy(node)
    for key, child in children.items():
        if isinstance(key, Attribute):
            object.__setattr__(result, key, child)  # a dataclass may be frozen
        else:
            result[key] = child
    return result


def list_ancestors(node: Any, path: LeafPath) -> list[Any]:
    """Return the nodes that lead from `node` to the leaf at `path`, without the leaf."""
    ancestors = []
    for key in path:
        ancestors.append(node)
        node = (get_children(node) or {})[key]
    return ancestors


def format_path(root_name: str, path: LeafPath) -> str:
    """Return an expression such as x['layers'][0].W. With no `root_name`, a key starts it."""
    if not root_name and path and isinstance(path[0], str):
        root_name, path = path[0], path[1:]
    steps = (f".{key}" if isinstance(key, Attribute) else f"[{key!r}]" for key in path)
    return root_name + "".join(steps)


def _get_child(node: Any, key: Hashable) -> Any:
    return getattr(node, key) if isinstance(key, Attribute) else node[key]


def _is_array_literal(node: Any) -> bool:
    """Return whether `node` is a list or tuple of numbers, or a rectangular nesting of these."""
    if type(node) not in (list, tuple):  # a named tuple is always a container
        return False
    if all(isinstance(child, int | float | np.generic) for child in node):
        return True
    return all(map(_is_array_literal, node)) and convert_to_real_array(node) is not None
