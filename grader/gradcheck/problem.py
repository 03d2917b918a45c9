"""Calls the caller's function and gradient at flat points, and leaves their data unchanged."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array, LeafPath
from grader.gradcheck.layout import Block, Layout, Vector
from grader.gradcheck.pairing import StructureMismatchError, pair_leaves
from grader.gradcheck.snapshot import Snapshot
from grader.gradcheck.structure import Attribute, format_path, iter_leaves
from grader.gradcheck.tensors import (
    convert_to_array,
    convert_to_real_array,
    get_epsilon,
    has_float_dtype,
    is_tensor,
)


class UnchangedValueError(Exception):
    """f has the same value at another point as at x, so it may ignore its argument."""


class Names(NamedTuple):
    """What messages call the function, the point, and the roots of x and of the gradient."""

    function: str = "f"
    point: str = "x"
    x_root: str = "x"
    gradient_root: str = "grad"

    def format_variable(self, block: Block) -> str:
        return format_path(self.x_root, block.path)

    def format_gradient(self, block: Block) -> str:
        return format_path(self.gradient_root, block.path if self.x_root else (block.name,))


class Sample(NamedTuple):
    """The value of f and the given gradient at one point.

    Attributes:
        gradient: flattened like `point`, with zeros for an array that has the wrong shape.
        arrays: a copy of the gradient of each block, or None if it is not numeric.
        leaves: the objects that those were returned as.
    """

    point: Vector
    value: float
    value_epsilon: float
    gradient: Vector
    arrays: dict[LeafPath, Array | None]
    leaves: dict[LeafPath, Any]

    def has_expected_shape(self, block: Block) -> bool:
        array = self.arrays[block.path]
        return array is not None and (array.shape == block.shape or array.size == block.size == 1)


class Problem:
    """The arguments of a check. `open_problem` creates one.

    Attributes:
        sample: the sample at x.
        unchecked_paths: the floating-point arrays of x that the gradient does not cover.
        shared_paths: the blocks that f reads from the caller's x, and not from its argument.
        expects_change: whether the next `evaluate` raises `UnchangedValueError` if it gives f(x).
            That detects a closure without a call of its own.
        may_use_stale_cache: whether grad may read values that were computed beforehand, at x.
        last_failure: what f did at the last point outside its domain, such as "is nan".
    """

    def __init__(
        self, f: Callable[..., Any], grad: Any, x: Any, args: tuple[Any, ...], batched: bool
    ) -> None:
        self._f, self._grad, self._x, self._args = f, grad, x, args
        self.is_batched = batched
        self.has_gradient_function = grad is True or callable(grad)
        self.returns_gradient = grad is True
        self.may_use_stale_cache = not self.returns_gradient
        self.names = Names()
        self.shared_paths: set[LeafPath] = set()
        self.unchecked_paths: list[LeafPath] = []
        self.expects_change = False
        self.evaluation_count = 0
        self.last_failure: str | None = None
        self._is_displaced = False  # whether f was last called at another point than x
        owners = [getattr(function, "__self__", None) for function in (f, grad)]
        self._snapshot = Snapshot(x, args, owners, None if callable(grad) else grad)

    def sample_x(self) -> None:
        """Evaluate f and the gradient at x. The gradient determines which leaves are blocks."""
        leaves = dict(iter_leaves(self._x))
        # An integer under a name may be a size or a label, so f first receives it unchanged.
        variables = {
            path: leaf
            for path, leaf in leaves.items()
            if not _is_attribute(path)
            and (_is_finite_float(leaf) or not path or _is_unnamed_number(path, leaf))
        }
        self.layout = Layout(self._x, variables)
        _validate_leaves(leaves)
        value, gradient = self._call_with_gradient(self.layout.x)
        parts = dict(pair_leaves(self._x, gradient))
        checked_leaves = {
            path: leaf
            for path, leaf in leaves.items()
            if path in parts and (path in variables or _is_variable(path, leaf, parts[path]))
        }
        has_other_blocks = checked_leaves.keys() != variables.keys()
        if has_other_blocks:
            self._snapshot.restore()  # the first call may have modified a model's arrays
            self.layout = Layout(self._x, checked_leaves)
        if not self.layout.blocks:
            raise StructureMismatchError("grad covers no array of x")
        _validate_finite(self.layout)
        self.unchecked_paths = [
            path
            for path, leaf in leaves.items()
            if path not in parts and has_float_dtype(leaf) and np.ndim(leaf)
            if not _is_attribute(path)  # a model also holds caches
        ]
        if has_other_blocks:
            self.sample = self.compute_sample(self.layout.x)
        else:
            self.sample = self._build_sample(self.layout.x, value, parts)

    def compute_sample(self, point: Vector) -> Sample:
        """Evaluate f and the gradient at `point`, from the initial state of the caller's data."""
        self._snapshot.restore()
        value, gradient = self._call_with_gradient(point)
        return self._build_sample(point, value, dict(pair_leaves(self._x, gradient)))

    def evaluate(self, point: Vector) -> float:
        """Return f at `point`, or NaN outside its domain."""
        expects_change, self.expects_change = self.expects_change, False
        try:
            output = self._call_function(point)
        except Exception as error:  # f succeeded at x, so this point is outside its domain
            self.last_failure = f"raises {error!r:.80}"
            return math.nan
        value = self._convert_value(output)
        if expects_change and value == self.sample.value:
            raise UnchangedValueError
        return value

    def evaluate_batch(self, points: Sequence[Vector]) -> list[float]:
        """Return a batched f at all `points`, from one call."""
        self.evaluation_count += len(points)
        outputs = self._f(list(map(self.layout.build_argument, points)), *self._args)
        return [self._convert_value(output) for _, output in zip(points, outputs, strict=True)]

    def share_blocks(self, paths: set[LeafPath]) -> None:
        """Set `shared_paths`, and undo the writes to the blocks that were shared so far."""
        self._snapshot.restore()
        self.shared_paths = paths

    def return_to_x(self) -> None:
        """Make x the last argument of f, which may store it in a model."""
        if self._is_displaced:
            self.evaluate(self.layout.x)

    def restore_state(self) -> None:
        try:
            self.return_to_x()
        finally:
            self._snapshot.restore()

    def _call_with_gradient(self, point: Vector) -> tuple[Array, Any]:
        output = self._call_function(point)
        value = self._extract_value(output).copy()
        if value.dtype.kind == "c":
            raise TypeError(f"f must return a real number, but returned {value.item()}.")
        if self.returns_gradient:
            return value, output[1]
        if not callable(self._grad):
            return value, self._grad
        return value, self._grad(self.layout.build_argument(point, self.shared_paths), *self._args)

    def _build_sample(self, point: Vector, value: Array, parts: dict[LeafPath, Any]) -> Sample:
        epsilon = get_epsilon(value.dtype)
        sample = Sample(point, float(value.item()), epsilon, np.zeros(point.size), {}, parts)
        for block in self.layout.blocks:
            array = convert_to_real_array(parts.get(block.path))
            sample.arrays[block.path] = None if array is None else array.copy()  # f may reuse it
            if array is not None and sample.has_expected_shape(block):
                sample.gradient[block.span] = array.ravel()
        return sample

    def _call_function(self, point: Vector) -> Any:
        self.evaluation_count += 1
        if self.is_batched:
            return self._f([self.layout.build_argument(point)], *self._args)[0]
        self._is_displaced = point is not self.layout.x
        return self._f(self.layout.build_argument(point, self.shared_paths), *self._args)

    def _convert_value(self, output: Any) -> float:
        is_plain = isinstance(output, float) and not self.returns_gradient
        value = output if is_plain else self._extract_value(output).item()
        if isinstance(value, complex) or not math.isfinite(value):
            self.last_failure = f"is {value}"
            return math.nan
        return float(value)

    def _extract_value(self, output: Any) -> Array:
        """Validate an output of f, and return its value as an array of size 1."""
        is_pair = isinstance(output, tuple | list) and len(output) == 2
        if self.returns_gradient:
            if not is_pair:
                raise TypeError(
                    "With grad=True, f must return the pair (value, gradient), "
                    f"but returned {output!r:.60}."
                )
            output = output[0]
        elif is_pair:
            raise TypeError(
                "f must return one number, but returned a pair. "
                "If that is (value, gradient), pass grad=True."
            )
        value = convert_to_array(output)
        if value.dtype.kind not in "biufc":
            raise TypeError(f"f must return one number, but returned {output!r:.60}.")
        if value.size != 1:
            raise ValueError(f"f must return one number, but returned shape {value.shape}.")
        return value


@contextmanager
def open_problem(
    f: Callable[..., Any], grad: Any, x: Any, args: Any = (), batched: bool = False
) -> Iterator[Problem]:
    """Yield the problem, and restore the caller's data afterwards, even after an exception."""
    if not callable(f):
        raise TypeError(f"f must be a function, not {type(f).__name__}.")
    if grad is None or grad is False:
        raise TypeError(f"grad must be a function, the gradient at x, or True, not {grad}.")
    problem = Problem(f, grad, x, args if isinstance(args, tuple) else (args,), batched)
    # Steps are expected to leave f's domain at times, so NumPy must not warn about it.
    with np.errstate(all="ignore"):
        try:
            yield problem
        finally:
            problem.restore_state()


def _is_finite_float(leaf: Any) -> bool:
    return has_float_dtype(leaf) and bool(np.isfinite(convert_to_array(leaf)).all())


def _is_unnamed_number(path: LeafPath, leaf: Any) -> bool:
    is_named = any(isinstance(key, str) for key in path)
    return not is_named and convert_to_real_array(leaf) is not None


def _is_variable(path: LeafPath, leaf: Any, gradient: Any) -> bool:
    """Return False for a setting that a gradient with the structure of x merely repeats."""
    if has_float_dtype(leaf) or has_float_dtype(gradient):
        return True
    if convert_to_real_array(leaf) is None:
        return is_tensor(leaf) and not _is_attribute(path)  # `Layout` refuses its dtype
    return not _is_attribute(path) and convert_to_real_array(gradient) is not None


def _validate_leaves(leaves: dict[LeafPath, Any]) -> None:
    arrays = {path: convert_to_real_array(leaf) for path, leaf in leaves.items()}
    for path, array in arrays.items():
        if array is not None and not _is_attribute(path) and np.isnan(array).any():
            raise ValueError(f"{format_path('x', path)} must be finite, but holds NaN.")
    if not any(array is not None and array.size for array in arrays.values()):
        raise ValueError("x must hold at least one number.")


def _is_attribute(path: LeafPath) -> bool:
    return any(isinstance(key, Attribute) for key in path)


def _validate_finite(layout: Layout) -> None:
    is_finite = np.isfinite(layout.x)
    if not is_finite.all():
        name = format_path("x", layout.get_block(int(is_finite.argmin())).path)
        raise ValueError(f"{name} must be finite, but holds NaN or infinity.")
