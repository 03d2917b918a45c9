"""The values that correct code may hold: the reference's own, and those of other ways to group it.

Code that loops holds the terms and running sums of a product or a sum. Code that brackets
differently holds some of the terms of a sum, or some of the factors of a product. Code that
keeps gates apart holds the blocks of an array in which the reference stacks them.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from grader.arrays import Array, find_distinct_values
from grader.diagnose.reference_trace import ReferenceNode

MAX_REGROUPED_OPERANDS = 5  # of one sum or product, which has 2ⁿ subsets
MAX_DERIVED_NUMBERS = 1_000_000
BLOCK_COUNTS = (2, 3, 4)
REDUCTIONS = ("sum", "mean")


class Landmark(NamedTuple):
    array: Array
    node: ReferenceNode
    derivation: Hashable = ""  # how `array` comes from `node`; empty if it is the node's value

    @property
    def family(self) -> Hashable:
        """The same for the corresponding values of each layer or time step."""
        return self.node.site, self.derivation

    @property
    def is_partial(self) -> bool:
        """Whether it lacks a term or a factor, which correct code supplies in a later statement."""
        return isinstance(self.derivation, _Subset)


class _Subset(NamedTuple):
    indices: tuple[int, ...] | None  # of the operands; None for all but the first term of a product


class _BlockLayout(NamedTuple):
    shape: tuple[int, ...]
    axis: int
    block_count: int


@np.errstate(all="ignore")
def list_landmarks(nodes: Sequence[ReferenceNode]) -> list[Landmark]:
    """Return the nodes' values, then those derived from them. None is zero or not finite."""
    landmarks = [Landmark(node.array, node) for node in nodes]
    number_count, block_layouts = 0, _find_block_layouts(nodes)
    for node in nodes:
        blocks = _iter_blocks(node.array, block_layouts)
        for derivation, array in chain(blocks, _iter_derived_arrays(node)):
            if number_count + array.size <= MAX_DERIVED_NUMBERS:
                number_count += array.size
                landmarks.append(Landmark(array, node, derivation))
    return [item for item in landmarks if item.array.any() and np.isfinite(item.array).all()]


def list_scales(nodes: Sequence[ReferenceNode]) -> Array:
    """Return the positive factors that correct code may apply earlier or later, such as 1/m."""
    factors = {1.0}
    for node in nodes:
        if node.operation in ("multiply", "divide"):
            factors |= {abs(float(item.array)) for item in node.operands if item.is_parameter}
        elif node.operation == "mean" and node.operands and node.array.size:
            factors.add(node.operands[0].array.size / node.array.size)
    base = np.array(sorted(factor for factor in factors if 0 < factor < np.inf))
    return find_distinct_values(np.outer([*base, *1 / base], [1, 2, 1 / 2]))


def _find_block_layouts(nodes: Sequence[ReferenceNode]) -> list[_BlockLayout]:
    """Return each way in which the reference stacks equal blocks, or splits an array into them."""
    contents = {(node.array.shape, node.array.tobytes()) for node in nodes}
    layouts = (
        _BlockLayout(node.array.shape, axis, count)
        for node in nodes
        for axis, length in enumerate(node.array.shape)
        for count in BLOCK_COUNTS
        if length > count and length % count == 0
        if all(
            (block.shape, block.tobytes()) in contents
            for block in np.split(node.array, count, axis)
        )
    )
    return list(dict.fromkeys(layouts))


def _iter_blocks(array: Array, layouts: Sequence[_BlockLayout]) -> Iterator[tuple[Hashable, Array]]:
    for layout in layouts:
        if layout.shape == array.shape:
            for index, block in enumerate(np.split(array, layout.block_count, layout.axis)):
                yield (layout, index), block


def _iter_derived_arrays(node: ReferenceNode) -> Iterator[tuple[Hashable, Array]]:
    if node.is_parameter:
        return
    if node.is_input and not (node.array % 1).any():
        yield "labels from 1", node.array + 1
    if node.operation == "matmul" and len(node.operands) == 2:
        yield from _iter_product_terms(*(operand.array for operand in node.operands))
    elif node.operation in REDUCTIONS and node.operands:
        summand = node.operands[0]
        terms = _flatten_operands(summand, "add")[:MAX_REGROUPED_OPERANDS]
        for index, array in enumerate([summand.array, *terms[: len(terms) * (len(terms) > 1)]]):
            yield from (((index, name), sums) for name, sums in _iter_partial_sums(array))
    for operation in ("add", "multiply"):
        operands = _flatten_operands(node, operation)
        for count in range(2, len(operands)) if len(operands) <= MAX_REGROUPED_OPERANDS else ():
            for indices in combinations(range(len(operands)), count):
                subset = (operands[index] for index in indices)
                yield _Subset(indices), np.asarray(reduce(getattr(np, operation), subset))


def _flatten_operands(node: ReferenceNode, operation: str, depth: int = 0) -> list[Array]:
    """Return the signed terms for "add", or the array factors for "multiply"."""
    inverse = "subtract" if operation == "add" else "divide"
    is_binary = node.operation in (operation, inverse) and len(node.operands) == 2
    if not (is_binary and _is_elementwise(node)) or depth == MAX_REGROUPED_OPERANDS:
        return [] if node.is_parameter and operation == "multiply" else [node.array]
    left, right = (_flatten_operands(item, operation, depth + 1) for item in node.operands)
    if node.operation == inverse:
        right = [-array if operation == "add" else 1 / array for array in right]
    return left + right


def _is_elementwise(node: ReferenceNode) -> bool:
    """Return whether the operands broadcast to the result, which those of an np.matrix need not."""
    shape = node.array.shape
    return all(
        item.array.ndim <= len(shape)
        and all(a in (1, b) for a, b in zip(item.array.shape[::-1], shape[::-1], strict=False))
        for item in node.operands
    )


def _iter_product_terms(left: Array, right: Array) -> Iterator[tuple[Hashable, Array]]:
    if not (left.ndim in (1, 2) and right.ndim in (1, 2) and left.shape[-1] == len(right) > 1):
        return
    left, right = np.atleast_2d(left), right.reshape(len(right), -1)
    yield _Subset(None), left[:, 1:] @ right[1:]
    if left.size * right.shape[1] <= MAX_DERIVED_NUMBERS // 8:
        terms = left.T[:, :, None] * right[:, None, :]
        yield "terms", terms
        yield "running sum", terms.cumsum(axis=0)


def _iter_partial_sums(array: Array) -> Iterator[tuple[Hashable, Array]]:
    array = array.squeeze()
    yield "total", np.asarray(array.sum())
    for axis in range(array.ndim):
        yield ("running sum", axis), array.cumsum(axis)
        if array.ndim > 1:
            yield ("sums", axis), array.sum(axis)
        if array.ndim == 2:
            yield ("running sum of sums", axis), array.sum(axis).cumsum()
            yield ("running sum of entries", axis), np.moveaxis(array, axis, 0).cumsum()
