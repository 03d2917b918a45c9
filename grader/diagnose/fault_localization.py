"""Ranking the statements of a traced call by how likely each is to be at fault.

The search goes back from the wrong result through the values that it was computed from, and stops
at each that the reference computes too. The earliest unmatched value is the first suspect. The
others are the statements near it, since a value can be the reference's and still be the wrong one.
"""

import heapq
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from grader.diagnose.anomalies import is_lost_update, iter_odd_starts, iter_stale_index_uses
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.location import SourceLocation
from grader.trace.record import StatementKind

# A distance counts the statements between a suspect and the first one. These adjust it.
COPY_DISTANCE = 0.5  # across a statement that only rearranges, or to a value that is not exact
SCALED_DISTANCE = 0.2  # to a multiple of a landmark, or to an equal value
CALLER_DISTANCE = 0.25  # from a statement to the line that calls its function
LATER_FAULT_DISTANCE = 1.75  # to the next unmatched values, and to the wrong result
LOOP_DISTANCE = 1.25  # at most, to the header of a loop
UNCONNECTED_DISTANCE = 3.0  # to a statement that no value leads to, such as a condition
INHERITED_FACTOR_PENALTY = 0.75  # its value has a factor, but so has one that it reads
CORRECT_USE_PENALTY = 1.0  # a landmark is computed from its value
CORRECT_RESULT_PENALTY = 2.0  # a correct output is, or it is in a function that is known to work
VERIFIED_PENALTY = 3.0  # in the search for one edit that repairs every output
MAX_LATER_FAULTS = 3
JUMP_PATTERN = r"\b(?:break|continue)\b"  # such a statement decides as much as its loop's header


class Suspect(NamedTuple):
    distance: float
    location: SourceLocation
    value_index: int | None = None  # of the value that makes it one


class FaultLocalizer:
    """`wrong_names` are the outputs that are wrong. `is_scalar` selects those of one number."""

    def __init__(self, graph: DataflowGraph, wrong_names: Collection[str], is_scalar: bool) -> None:
        self._graph, self._wrong_names = graph, wrong_names
        self._start_indices = indices = graph.trace.final_indices
        if not graph.trace.raising_statement:
            results = [i for i in indices if (graph.values[i].array.size == 1) == is_scalar]
            wrong = list(filterfalse(self._is_correct_output, indices))
            # A result of the wrong shape may be one number in place of an array, or the reverse.
            self._start_indices = [i for i in wrong if i in results] or wrong[:1] or results
            self._start_indices = self._start_indices or indices[:1]
        self.unexplained = graph.list_unexplained(self._start_indices)

    def find_first_suspect(self) -> int | None:
        """Return the value to look at first. None means the statement that raised."""
        graph = self._graph
        if self.unexplained:
            first = self.unexplained[0]
            ancestors = graph.collect_ancestors([first], self._is_computed_landmark)
            return min(filter(self._is_overwritten_alias, ancestors), default=first)
        if graph.trace.raising_statement or not self._start_indices:
            return None
        # Every value is known, so go back to the statement that left the result incomplete.
        index = min(self._start_indices)
        while graph.values[index].kind == StatementKind.COPY and not graph.is_plain_copy(index):
            # An input in the result is the fault of the statement that puts it there.
            derived = filter(graph.is_derived, graph.values[index].sources)
            matched_outside = filterfalse(
                graph.is_in_correct_call, filter(graph.is_matched, derived)
            )
            if not (sources := list(filterfalse(self._is_correct_output, matched_outside))):
                break
            index = min(sources)
        return index

    def list_suspects(self) -> list[Suspect]:
        """Return each statement that ran, the likeliest first."""
        graph, first = self._graph, self.find_first_suspect()
        # Of the unmatched values of each line, the earliest.
        earliest = {graph.values[index].location: index for index in reversed(self.unexplained)}
        later_faults = sorted(earliest.values())[: MAX_LATER_FAULTS + 1]
        seeds = dict.fromkeys(later_faults, LATER_FAULT_DISTANCE)
        start_distance = 1.0 if first is None else LATER_FAULT_DISTANCE
        if first is not None and graph.find_output_name(first):  # it is returned in a wrong order
            start_distance = COPY_DISTANCE
        seeds = dict.fromkeys(self._start_indices, start_distance) | seeds
        if first is not None:
            seeds |= {self._find_factor_origin(first): COPY_DISTANCE, first: 0}
        ancestors = graph.collect_ancestors(self._start_indices)
        evident = ancestors & {*iter_stale_index_uses(graph), *iter_odd_starts(graph)}
        lost = (index for *_, index in graph.list_assignments() if is_lost_update(graph, index))
        seeds |= dict.fromkeys([*evident, *lost], 0)

        by_location: dict[SourceLocation, Suspect] = {}
        callers = list(self._iter_raising_lines(0 if first is None else 1))
        for index, distance in _measure_distances(graph, seeds).items():
            if location := graph.values[index].location:
                own_distance = distance and self._adjust_distance(index, distance)
                _keep_nearest(by_location, Suspect(own_distance, location, index))
            for call_index in graph.iter_enclosing_calls(index):
                if location := graph.trace.calls[call_index].location:
                    distance += CALLER_DISTANCE
                    callers.append(Suspect(distance + (index in self._verified), location))
        for caller in callers:
            known = by_location.get(caller.location, caller)
            _keep_nearest(by_location, caller._replace(value_index=known.value_index))
        for location in graph.trace.statements:
            is_jump = re.search(JUMP_PATTERN, location.source)
            distance = LOOP_DISTANCE if is_jump else UNCONNECTED_DISTANCE
            if re.match(r"for\b", location.source):  # Without a value, its body may never run.
                distance = 0
            by_location.setdefault(location, Suspect(distance, location))
        return sorted(by_location.values(), key=lambda suspect: suspect.distance)

    def select_open_suspects(self, suspects: Iterable[Suspect]) -> list[Suspect]:
        """Return those that every wrong output comes from.

        One that a right output comes from too is only penalised, since the trace does not tell
        apart all the items of a container.
        """
        graph, trace = self._graph, self._graph.trace
        written = (index for index in trace.final_indices if graph.values[index].array.any())
        wrong = [[index] for index in written if not self._is_correct_output(index)]
        starts = wrong if wrong and not trace.raising_statement else [self._start_indices]
        ancestors = list(map(graph.collect_ancestors, starts))
        common = set.intersection(*map(self._collect_locations, ancestors))
        unverified = self._collect_locations(set.union(*ancestors) - self._verified)
        penalties = {item: VERIFIED_PENALTY * (item not in unverified) for item in common}
        penalties |= {item.location: 0.0 for item in self._iter_raising_lines(0)}
        # A header decides which statements run, and a statement may assign no number at all.
        traced = {value.location for value in graph.values if value.kind != StatementKind.LOOP}
        penalties |= {item: 0.0 for item in trace.statements if item not in traced}
        return [
            suspect._replace(distance=suspect.distance + penalties[suspect.location])
            for suspect in suspects
            if suspect.location in penalties
        ]

    def _collect_locations(self, indices: Iterable[int]) -> set[SourceLocation | None]:
        """Return the statements that give these values, and the lines that call those."""
        graph = self._graph
        values = [graph.values[index] for index in indices]
        calls = [graph.trace.calls[item.call_index] for item in values if item.location]
        return {item.location for item in values} | {item.location for item in calls}

    def _find_factor_origin(self, index: int) -> int:
        """Return the earliest computed value that has the factor of this one, however far back."""
        graph = self._graph
        if not (graph.is_scaled(index) and (match := graph.find_match(index))):
            return index
        origins = (
            other
            for other in graph.collect_ancestors([index])
            if graph.is_computed(other) and (other_match := graph.find_match(other))
            if np.isclose(other_match.scale, match.scale, atol=0)
        )
        return min(origins, default=index)

    def _iter_raising_lines(self, distance: float) -> Iterator[Suspect]:
        trace = self._graph.trace
        if trace.raising_statement:
            yield Suspect(distance, trace.raising_statement.location)
            for call in trace.calls:
                if call.location and not call.results:
                    yield Suspect(distance + CALLER_DISTANCE, call.location)

    def _adjust_distance(self, index: int, distance: float) -> float:
        graph = self._graph
        if graph.values[index].kind == StatementKind.LOOP:
            return min(distance, LOOP_DISTANCE)
        # A value of the wrong shape may have been harmless until the statement that raised.
        if graph.trace.raising_statement and distance <= 1:
            return distance
        if any(map(graph.is_scaled, graph.values[index].sources)) and graph.is_scaled(index):
            return distance + INHERITED_FACTOR_PENALTY
        if index in self._verified or graph.is_in_correct_call(index):
            return distance + CORRECT_RESULT_PENALTY
        return distance + CORRECT_USE_PENALTY * graph.has_exact_use(index)

    @cached_property
    def common_ancestors(self) -> set[int]:
        """The values from which every wrong output comes. A single fault is among them."""
        graph = self._graph
        if graph.trace.raising_statement:
            return set()
        wrong = filterfalse(self._is_correct_output, graph.trace.final_indices)
        ancestors = [graph.collect_ancestors([index]) for index in wrong]
        return set.intersection(*ancestors) if ancestors else set()

    @cached_property
    def _verified(self) -> set[int]:
        """The values from which a correct output comes."""
        graph = self._graph
        if graph.trace.raising_statement:
            return graph.collect_ancestors(filter(graph.find_output_name, range(len(graph.values))))
        returned = graph.collect_ancestors(
            graph.trace.final_indices, lambda i: graph.values[i].kind != StatementKind.COPY
        )
        return graph.collect_ancestors(filter(self._is_correct_output, returned))

    def _is_correct_output(self, index: int) -> bool:
        name = self._graph.find_output_name(index)
        return bool(name) and name not in self._wrong_names

    def _is_computed_landmark(self, index: int) -> bool:
        match = self._graph.find_match(index)
        is_own_value = match is not None and not match.landmark.derivation
        return is_own_value and self._graph.is_computed(index)

    def _is_overwritten_alias(self, index: int) -> bool:
        """Return whether a variable lost a landmark through a write to another variable."""
        value = self._graph.values[index]
        is_alias = value.kind == StatementKind.ALIAS and bool(value.sources)
        return is_alias and self._graph.get_status(value.sources[0]) is Status.EXACT


def _keep_nearest(by_location: dict[SourceLocation, Suspect], suspect: Suspect) -> None:
    if suspect.distance < by_location.setdefault(suspect.location, suspect).distance:
        by_location[suspect.location] = suspect


def _measure_distances(graph: DataflowGraph, seeds: dict[int, float]) -> dict[int, float]:
    """Return the shortest distance from one of `seeds` to each of their ancestors."""
    distances: dict[int, float] = {}
    queue = sorted((distance, index) for index, distance in seeds.items())
    while queue:
        distance, index = heapq.heappop(queue)
        if index in distances:
            continue
        distances[index], value = distance, graph.values[index]
        for source in value.sources:
            if graph.values[source].location == value.location or graph.is_in_correct_call(index):
                step = 0.0
            elif graph.is_scaled(source) or np.array_equal(graph.values[source].array, value.array):
                step = SCALED_DISTANCE
            elif (
                value.kind == StatementKind.COPY
                or graph.get_status(source) is Status.SIMILAR
                or graph.is_partial(source)
            ):
                step = COPY_DISTANCE
            else:
                step = 1.0
            heapq.heappush(queue, (distance + step, source))
    return distances
