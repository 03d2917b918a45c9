"""The landmarks that a statement may have been meant to compute, in the layout of its variable."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.landmarks import Landmark
from grader.diagnose.reference_trace import ReferenceNode
from grader.diagnose.value_index import Layout, Shape, drop_first
from grader.trace.backend import RESULT_NAME
from grader.trace.record import remove_subscripts

MAX_SAME_SHAPE, MAX_OTHER_SHAPE = 24, 24  # candidates for one statement
MAX_JOINT = 6  # candidates for each of two variables that one statement assigns
MAX_NODE_DISTANCE = 12  # in subexpressions of the reference
MAX_SOURCES = 6


class Candidate(NamedTuple):
    values: dict[str, list[Array]]  # as in `Substitution`
    varied: list[tuple[str, int]]  # the names and positions in `values` that it changes
    landmark: Landmark | None  # None for the statement's own entries, or for a size

    @property
    def first_array(self) -> Array:
        name, position = self.varied[0]
        return self.values[name][position]

    def scale_by(self, factor: float) -> Candidate:
        values = {name: list(arrays) for name, arrays in self.values.items()}
        for name, position in self.varied:
            values[name][position] = np.asarray(factor * values[name][position])
        return self._replace(values=values)


class CandidateFinder:
    """Finds the candidates for the variable of one value, in each run of its statement."""

    def __init__(self, graph: DataflowGraph, name: str, index: int | None) -> None:
        """`index` is None for the statement that raised, which has no value."""
        self._graph, self._name, self._index = graph, name, index
        self._own_values: dict[str, list[Array]] = {}
        # The runs that one landmark can supply: those with the same name and shape.
        self._groups: defaultdict[Hashable, list[tuple[str, int]]] = defaultdict(list)
        self._group: list[tuple[str, int]] = []  # that of `index`
        if index is not None:
            self._collect_runs(index)

    def list_candidates(self, may_change_shape: bool) -> list[Candidate]:
        """Return the likeliest first. One keeps the own entries, which may need only a factor."""
        candidates = []
        if self._group:
            groups = [*group for group in self._groups.values()]
            candidates.append(Candidate(self._own_values, self._group, None))
            if len(self._groups) > 1:
                candidates.append(Candidate(self._own_values, groups, None))
            if (own_arrays := self._stack_own_arrays(self._group)).ndim == 3:
                candidates.append(self._build_candidate([(self._group, own_arrays.mT)], None))
            candidates += islice(self._iter_same_shape(), MAX_SAME_SHAPE)
        if may_change_shape:
            candidates += islice(self._iter_other_shapes(), MAX_OTHER_SHAPE)
        return candidates

    def scale_own_values(self, factor: float) -> Candidate:
        return Candidate(self._own_values, self._group, None).scale_by(factor)

    def _collect_runs(self, index: int) -> None:
        graph, variable = self._graph, remove_subscripts(self._name)
        positions = {
            result: position
            for call in graph.trace.calls
            for position, result in enumerate(call.results)
            if self._name == RESULT_NAME
        }
        for other, value in enumerate(graph.values):
            is_same = value.location == graph.values[index].location
            if not (is_same and remove_subscripts(value.name) == variable):
                continue
            if value.name == RESULT_NAME and other not in positions:  # an argument
                continue
            arrays = self._own_values.setdefault(value.name, [])
            group = self._groups[value.name, positions.get(other), value.array.shape]
            group.append((value.name, len(arrays)))
            arrays.append(value.array)
            if other == index:
                self._group = group

    @cached_property
    def _source_indices(self) -> list[int]:
        """The nearest values with a landmark that the statement reads."""
        graph = self._graph
        starts = graph.trace.final_indices if self._index is None else [self._index]
        ancestors = graph.collect_ancestors(
            starts, lambda index: index != self._index and bool(graph.find_match(index))
        )
        arrays = (i for i in sorted(ancestors, reverse=True) if graph.values[i].array.size > 1)
        return list(islice(filter(graph.find_match, arrays), MAX_SOURCES))

    @cached_property
    def _node_distances(self) -> dict[ReferenceNode, int]:
        """How far each node is from the landmarks of the sources, summed over those."""
        totals = dict.fromkeys(self._graph.value_index.nodes, 0)
        for match in filter(None, map(self._graph.find_match, self._source_indices)):
            distances, frontier = {match.landmark.node: 0}, [match.landmark.node]
            for node in frontier:  # grows during the loop
                # The expected value usually follows from its sources, so a step back counts more.
                for step, neighbours in ((1, node.consumers), (2, node.operands)):
                    for other in neighbours:
                        if other not in distances and not other.is_parameter:
                            distances[other] = distances[node] + step
                            frontier.append(other)
            for node in totals:
                totals[node] += min(distances.get(node, MAX_NODE_DISTANCE), MAX_NODE_DISTANCE)
        return totals

    def _get_distance(self, landmark: Landmark) -> tuple[int, bool]:
        return self._node_distances[landmark.node], bool(landmark.derivation)

    def _iter_same_shape(self) -> Iterator[Candidate]:
        own_arrays = self._stack_own_arrays(self._group)
        if own_arrays.size == 1 and float(own_arrays.flat[0]).is_integer():
            for size in _list_sizes(self._graph.value_index.nodes):
                yield self._build_candidate([(self._group, np.full_like(own_arrays, size))], None)
            return
        other_groups = [group for group in self._groups.values() if group is not self._group]
        families = [
            {(layout.landmark.family, layout.axes): layout for layout in self._list_layouts(group)}
            for group in other_groups
        ]
        layouts = self._list_layouts(self._group)
        own_direction = _get_direction(own_arrays)
        seen_keys: set[Hashable] = {(own_direction, _get_magnitude(own_arrays))}
        for layout in sorted(layouts, key=lambda layout: self._get_distance(layout.landmark)):
            # The factor is fitted afterwards, so one multiple of an array is enough. That fails
            # before a nonlinear step, so each multiple of the statement's own value is tried.
            direction, output_name = _get_direction(layout.array), layout.landmark.node.output_name
            is_own = direction == own_direction and not output_name
            seen_key = direction, _get_magnitude(layout.array) if is_own else output_name
            if seen_key in seen_keys:
                continue
            seen_keys.add(seen_key)
            changes = [(self._group, layout.array)]
            yield self._build_candidate(changes, layout.landmark)
            key = layout.landmark.family, layout.axes
            for group, family in zip(other_groups, families, strict=True):
                changes += [(group, family[key].array)] if key in family else []
            if len(changes) > 1:
                yield self._build_candidate(changes, layout.landmark)

    def _list_layouts(self, group: list[tuple[str, int]]) -> list[Layout]:
        """Return the landmarks that can supply `group`, with one row for each of its runs."""
        own_arrays = self._stack_own_arrays(group)
        layouts = list(self._iter_fitting_layouts(own_arrays))
        if len(group) > 1 and (own_arrays == own_arrays[0]).all():
            layouts += (
                layout._replace(array=np.repeat(layout.array, len(group), axis=0))
                for layout in self._iter_fitting_layouts(own_arrays[:1])
            )
        return layouts

    def _iter_fitting_layouts(self, like: Array) -> Iterator[Layout]:
        """Yield the landmarks of the shape of `like`, give or take a first row or column."""

        def iter_layouts(axis: int, growth: int) -> Iterator[Layout]:
            shape = (*like.shape[:axis], like.shape[axis] + growth, *like.shape[axis + 1 :])
            for layout in self._graph.value_index.iter_layouts(_squeeze_shape(shape)):
                axes = *layout.axes, axis, growth
                yield Layout(layout.landmark, axes, layout.array.reshape(shape))

        yield from iter_layouts(0, 0)
        for axis in range(1, like.ndim):
            if like.shape[axis] > 1:
                for layout in iter_layouts(axis, 1):
                    yield layout._replace(array=drop_first(layout.array, axis))
                for layout in iter_layouts(axis, -1):
                    padded = np.concatenate([like.take([0], axis), layout.array], axis)
                    yield layout._replace(array=padded)

    def _iter_other_shapes(self) -> Iterator[Candidate]:
        graph = self._graph
        sources = [graph.values[index].array for index in self._source_indices]
        matches = filter(None, map(graph.find_match, self._source_indices))
        # In a loop over the examples, the statement needs one slice of a landmark in each run.
        run_count = next((match.slice_count for match in matches if match.slice_count), 0)
        vectors = (array.shape for array in sources if array.squeeze().ndim == 1)
        vector_shape = [-1 if length > 1 else 1 for length in next(vectors, (2,))]
        is_vector = self._index is not None and graph.values[self._index].array.ndim == 1
        landmarks = [item for item in graph.value_index.landmarks if not item.node.is_parameter]
        for landmark in sorted(landmarks, key=self._get_distance):
            array = landmark.array.squeeze()
            alternatives: list[Sequence[Array]] = []
            if array.ndim and run_count in array.shape:
                alternatives.append(list(np.moveaxis(array, array.shape.index(run_count), 0)))
            elif not landmark.derivation:
                alternatives.append([array] * max(run_count, 1))
            if alternatives and alternatives[0][0].ndim == 2:
                alternatives.append([item.T for item in alternatives[0]])
                if is_vector and not run_count:
                    alternatives += [[array.ravel()], [array.T.ravel()]]
            for arrays in alternatives:
                shaped = [item.reshape(vector_shape) if item.ndim == 1 else item for item in arrays]
                varied = [(self._name, position) for position in range(len(shaped))]
                yield Candidate({self._name: shaped}, varied, landmark)

    def _stack_own_arrays(self, group: list[tuple[str, int]]) -> Array:
        return np.array([self._own_values[name][position] for name, position in group])

    def _build_candidate(
        self, changes: list[tuple[list[tuple[str, int]], Array]], landmark: Landmark | None
    ) -> Candidate:
        values = {name: list(arrays) for name, arrays in self._own_values.items()}
        for group, stack in changes:
            for (name, position), array in zip(group, stack, strict=True):
                values[name][position] = np.asarray(array)
        return Candidate(values, [*group for group, _ in changes], landmark)


def list_joint_candidates(graph: DataflowGraph, index: int) -> list[Candidate]:
    """Return candidates for both variables of `a, b = …`, if neither has a landmark."""
    indices = {
        graph.values[last].name: last
        for *_, last in graph.list_assignments()
        if graph.values[last].location == graph.values[index].location
        if graph.values[last].name.isidentifier() and graph.get_status(last) is Status.UNMATCHED
    }
    if len(indices) != 2:
        return []
    firsts, seconds = (
        CandidateFinder(graph, name, last).list_candidates(False)[1 : MAX_JOINT + 1]
        for name, last in indices.items()
    )
    return [
        Candidate(first.values | second.values, first.varied + second.varied, first.landmark)
        for first, second in product(firsts, seconds)
    ]


def _squeeze_shape(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def _get_direction(array: Array) -> Hashable:
    """Return a key that is equal for arrays that are positive multiples of each other."""
    scale = np.abs(array).max(initial=0) if array.size > 1 else 1
    return bytes(np.round(array / (scale or 1), 9).tobytes())


def _get_magnitude(array: Array) -> Hashable:
    return float(np.float32(np.abs(array).max(initial=0)))


def _list_sizes(nodes: Sequence[ReferenceNode]) -> list[int]:
    """Return the dimensions of the inputs, and the counts that a solution derives from them."""
    inputs = [node.array for node in nodes if node.is_input and node.array.ndim]
    lengths = {*array.shape for array in inputs}
    return sorted({*lengths, *(length - 1 for length in lengths), *(item.size for item in inputs)})
