"""Finds the parameters of a layer object whose gradients its backward pass stores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.arrays import LeafPath
from grader.gradcheck.pairing import list_variable_names
from grader.gradcheck.snapshot import Snapshot
from grader.gradcheck.structure import iter_leaves
from grader.gradcheck.tensors import convert_to_array, has_float_dtype

# For the name of a container or attribute of gradients, the names that their variables may have.
VARIABLE_NAMES: frozendict[Any, tuple[str, ...]] = frozendict(
    grad=("value", "data"),
    grads=("params", "parameters", "weights"),
    gradients=("params", "parameters", "weights"),
)


def find_gradient_paths(
    layer: Any, inputs: Any, run_passes: Callable[[], object]
) -> dict[LeafPath, LeafPath]:
    """Return the path of each stored gradient, such as dW, by the path of its parameter.

    Names are not enough: `z` beside `dz` is a cache, and `dx` beside `x` may be a grid's spacing.
    The passes must not rebind a parameter, and must write its gradient.
    """
    snapshot = Snapshot(layer, inputs)
    before = {
        path: (leaf, convert_to_array(leaf).copy()) for path, leaf in _index_arrays(layer).items()
    }
    run_passes()
    after = _index_arrays(layer)
    kept = {path for path, (leaf, _) in before.items() if after.get(path) is leaf}
    unchanged = {
        path
        for path, (leaf, entries) in before.items()
        if path in kept and np.array_equal(convert_to_array(leaf), entries)
    }
    snapshot.restore()
    return {
        variable_path: path
        for path in after
        if path not in unchanged
        for variable_path in _list_variable_paths(path)
        if variable_path in kept
    }


def _index_arrays(layer: Any) -> dict[LeafPath, Any]:
    return {path: leaf for path, leaf in iter_leaves(layer) if has_float_dtype(leaf)}


def _list_variable_paths(path: LeafPath) -> list[LeafPath]:
    """Return the paths whose gradient `path` may be: params["W"] for grads["W"] or grads["dW"]."""
    paths = []
    for depth, key in enumerate(path):
        tail = path[depth + 1 :]
        tails = [tail, *((*tail[:-1], name) for name in list_variable_names(path[-1]) if tail)]
        names = VARIABLE_NAMES.get(key) or list_variable_names(key)
        paths += [(*path[:depth], name, *rest) for name in names for rest in tails]
    return paths
