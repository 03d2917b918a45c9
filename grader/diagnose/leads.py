"""The line to report when no trial confirms a suspect, and whether it is worth reporting.

Correct code in another style than the reference has unmatched values too, so the first unmatched
value is a lead only if the trace leaves few other lines open.
"""

import re
from collections.abc import Collection, Iterator

from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.direct_causes import locate_missing_bias
from grader.diagnose.fault_description import (
    FaultLocation,
    build_weak_lead,
    describe_lead,
    describe_partial_repair,
)
from grader.diagnose.fault_localization import FaultLocalizer
from grader.location import SourceLocation
from grader.trace.record import StatementKind

MAX_UNMATCHED_LINES = 2  # With more, the first is not at fault in most cases.


class LeadFinder:
    def __init__(self, graph: DataflowGraph, localizer: FaultLocalizer) -> None:
        self._graph, self._localizer, self._unexplained = graph, localizer, localizer.unexplained
        computed = (graph.values[i] for i in self._unexplained if graph.is_computed(i))
        self._unmatched_locations = {value.location for value in computed if value.location}

    def locate_lead(self) -> FaultLocation | None:
        index = self.find_lead_value()
        fault = describe_lead(self._graph, index)
        if index is not None and fault and self._is_credible(index):
            return fault
        return fault and build_weak_lead(fault.location, self._unmatched_locations)

    def find_lead_value(self) -> int | None:
        """A landmark that was only copied or padded, and that leads to no other, lacks a step."""
        graph, first = self._graph, self._localizer.find_first_suspect()
        if first is None or graph.get_status(first) is not Status.UNMATCHED:
            return first
        if graph.values[first].kind == StatementKind.LOOP:  # it only selects from other values
            first = next(filter(graph.is_computed, self._unexplained), first)
        # Masks and indices are often a matter of style, and no trial has shown this one wrong.
        if not (graph.values[first].array % 1).any():
            first = next(self._iter_parallel_faults(first), first)
        ancestors = graph.collect_ancestors([first], graph.is_matched)
        return max(filter(self._is_incomplete, ancestors), default=first)

    def _is_incomplete(self, index: int) -> bool:
        graph = self._graph
        if not graph.is_matched(index) or graph.is_cleared(index):
            return False
        match = graph.find_match(index)
        is_copy = graph.is_plain_copy(index) and graph.is_derived(index)
        is_padded = match is not None and match.is_padded
        return is_copy or (
            is_padded and 2 not in graph.values[index].array.shape
        )  # no stack of two

    def _is_credible(self, lead: int) -> bool:
        graph, values = self._graph, self._graph.values
        # Each of these is evidence of its own.
        is_alias = values[lead].kind == StatementKind.ALIAS
        if is_alias or self._is_incomplete(lead):
            return True
        if not (values[lead].array % 1).any():  # Masks and indices are a matter of style.
            return False
        if graph.lacks_argument(lead):
            return True
        if lead not in self._unexplained:
            return False
        if not 0 < len(self._unmatched_locations) <= MAX_UNMATCHED_LINES:
            return False
        if list(self._iter_parallel_faults(lead)):
            return False
        computed = [i for *_, i in graph.list_assignments() if graph.is_computed(i)]
        has_other_style = any(
            graph.get_status(i) is Status.UNMATCHED
            and graph.has_correct_use(i)
            and not graph.is_in_correct_call(i)
            for i in computed
        )
        has_scaled_source = any(map(graph.is_scaled, values[lead].sources))
        return not (has_other_style or has_scaled_source)

    def _iter_parallel_faults(self, lead: int) -> Iterator[int]:
        """Yield the values on other lines that are unmatched for a reason of their own."""
        graph, location = self._graph, self._graph.values[lead].location
        derived = {i for i in self._unexplained if graph.values[i].location == location}
        for index in range(lead, len(graph.values)):
            if not derived.isdisjoint(graph.values[index].sources):
                derived.add(index)
        return (i for i in self._unexplained if graph.is_computed(i) and i not in derived)


def locate_error_lead(
    graph: DataflowGraph, localizer: FaultLocalizer, running_locations: Collection[SourceLocation]
) -> FaultLocation | None:
    """Return a better line for an exception than the one that raised, if there is one."""
    trace = graph.trace
    if trace.operands and (fault := locate_missing_bias(graph)):
        return fault
    if len(running_locations) == 1:
        return describe_partial_repair(*running_locations)
    lead = LeadFinder(graph, localizer).find_lead_value()
    if lead is None or not (trace.operands or lead in trace.final_indices):
        return None
    # An unmatched value is often a matter of style, unless the code itself rejects it.
    raising = trace.raising_statement
    is_rejected = raising and re.match(r"assert\b", raising.location.source)
    return describe_lead(graph, lead) if is_rejected or graph.is_matched(lead) else None
