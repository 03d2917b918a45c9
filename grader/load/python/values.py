"""Copy and compare the values of globals."""

import copy
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

_ATOMIC_TYPES = frozenset({int, float, bool, str, type(None)})


class Snapshot:
    """The copies that one step mutates, so that the results of earlier steps stay unchanged.

    As with `copy.deepcopy`, shared objects remain shared. Unlike it, an array's views remain views
    of its copy, and a library's object is copied only if it has a `copy` method.
    """

    def __init__(self) -> None:
        # By `id`. The original is kept so that its id is not reused.
        self._copies: dict[int, tuple[object, Any]] = {}

    def copy_value(self, value: Any, is_mutable: bool = True) -> Any:
        """Return the copy of `value`. Unless `is_mutable`, share arrays that have no copy yet."""
        if type(value) in _ATOMIC_TYPES:
            return value
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        if isinstance(value, np.ndarray):
            return self._copy_array(value, is_mutable)
        if type(value) is tuple:
            return tuple(self.copy_value(item, is_mutable) for item in value)
        is_record = _is_record(value)
        if not (is_record or hasattr(type(value), "copy")):
            return value
        result = self._register_copy(value, copy.copy(value))
        container = vars(result) if is_record else result
        if isinstance(container, list | dict):
            items = enumerate(container) if isinstance(container, list) else container.items()
            for key, item in [pair for pair in items if type(pair[1]) not in _ATOMIC_TYPES]:
                container[key] = self.copy_value(item, is_mutable)
        return result

    def _copy_array(self, array: Any, is_mutable: bool) -> Any:
        base = array
        while isinstance(base.base, np.ndarray):
            base = base.base
        if not (is_mutable or id(base) in self._copies):
            return array
        if base is array or not (base.flags.forc and array.size) or _is_compound(array):
            return self._register_copy(array, copy.copy(array))
        offset = array.ctypes.data - base.ctypes.data
        buffer = np.asarray(self.copy_value(base)).ravel("K")
        view = np.ndarray(array.shape, array.dtype, buffer, offset, array.strides)
        return self._register_copy(array, view.view(type(array)))

    def _register_copy[T](self, original: object, result: T) -> T:
        self._copies[id(original)] = original, result
        return result


def _is_compound(array: Any) -> bool:
    """Return whether `array` has state outside its buffer, such as objects or a mask."""
    return array.dtype.hasobject or type(array) not in (np.ndarray, np.matrix)


def _is_record(value: object) -> bool:
    """Return whether `value` is a namespace, or an instance of one of the learner's classes."""
    is_learner_object = type(value).__module__ == "__main__" and hasattr(value, "__dict__")
    is_singleton = isinstance(value, type | Enum)
    return isinstance(value, SimpleNamespace) or (is_learner_object and not is_singleton)
