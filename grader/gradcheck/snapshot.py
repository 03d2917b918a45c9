"""Saves the state of the caller's arrays and objects, so that a check leaves them unchanged."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grader.arrays import Array
from grader.gradcheck.structure import get_attributes, is_object
from grader.gradcheck.tensors import is_torch_tensor


class Snapshot:
    """The contents of every mutable array, container and object that `roots` lead to."""

    def __init__(self, *roots: Any) -> None:
        self._restorers: list[Callable[[], object]] = []
        visited: dict[int, Any] = {}  # holding each node keeps its id unique
        pending = list(roots)
        while pending:
            node = pending.pop()
            if id(node) not in visited and not isinstance(node, int | float | str | None):
                visited[id(node)] = node
                pending += self._save_node(node)

    def restore(self) -> None:
        for restore_node in self._restorers:
            restore_node()

    def _save_node(self, node: Any) -> list[Any]:
        """Save the contents of `node`, and return the nodes that it refers to."""
        if isinstance(node, np.ndarray):
            if node.flags.writeable:
                self._restorers.append(partial(_restore_array, node, node.copy()))
            return []
        if is_torch_tensor(node):
            gradient = node.grad if node.is_leaf else None
            self._restorers.append(partial(_restore_tensor, node, node.data.clone(), gradient))
            return [gradient]
        if type(node).__module__.startswith("numpy.random."):
            self._save_generator(node)
            return []
        if isinstance(node, list | dict):
            self._restorers.append(partial(_restore_container, node, node.copy()))
            return list(node.values() if isinstance(node, dict) else node)
        if isinstance(node, tuple):
            return list(node)
        if is_object(node):
            attributes = get_attributes(node)
            self._restorers.append(partial(_restore_attributes, node, attributes))
            return list(attributes.values())
        return []

    def _save_generator(self, node: Any) -> None:
        if isinstance(node, np.random.Generator):
            bits = node.bit_generator
            self._restorers.append(partial(setattr, bits, "state", bits.state))
        elif isinstance(node, np.random.RandomState):
            self._restorers.append(partial(node.set_state, node.get_state(legacy=False)))


def _restore_array(array: Array, entries: Array) -> None:
    if array.flags.writeable:  # the search for the line protects global arrays for a while
        np.copyto(array, entries)


def _restore_tensor(tensor: Any, entries: Any, gradient: Any) -> None:
    if not tensor.equal(entries):  # an expanded tensor cannot be written
        tensor.data.copy_(entries)
    tensor.grad = gradient


def _restore_container(container: Any, items: Any) -> None:
    if _list_ids(container) != _list_ids(items):
        container.clear()
        (container.update if isinstance(container, dict) else container.extend)(items)


def _list_ids(container: Any) -> list[int]:
    values = container.values() if isinstance(container, dict) else ()
    return list(map(id, (*container, *values)))


def _restore_attributes(node: Any, attributes: dict[str, Any]) -> None:
    current_attributes = get_attributes(node)
    for name in current_attributes.keys() - attributes.keys():
        object.__delattr__(node, name)
    for name, value in attributes.items():
        if name not in current_attributes or current_attributes[name] is not value:
            object.__setattr__(node, name, value)
