"""A change of one statement that puts outputs right, and the order of several such repairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.fault_localization import Suspect
from grader.diagnose.repair_costs import SLIP_KINDS, Goal
from grader.diagnose.trials import Change, TrialRunner
from grader.location import SourceLocation
from grader.trace.backend import EditRequest
from grader.trace.record import Trace

RIVAL_MARGIN = 0.7  # the repair of another statement may cost this much more
MAX_SLIP_COST = 2.0  # up to which a slip is preferred if it restores more landmarks
MAX_TRACED_RIVALS = 5


class Repair(NamedTuple):
    suspect: Suspect
    line: int  # of the changed text
    change: Change
    wrong_names: frozenset[str]  # the outputs that are still wrong
    cost: float
    is_complete: bool  # each output that is written comes right
    is_coincidence: bool = False  # see `RepairTester._is_coincidence`
    lacks_landmark: bool = False  # the substituted value is not one of the reference's
    is_rescaling: bool = False  # the substituted value is a multiple of the statement's own

    @property
    def is_substitution(self) -> bool:
        return not isinstance(self.change, EditRequest)

    @property
    def is_complete_edit(self) -> bool:
        return self.is_complete and not self.is_substitution

    @property
    def edit_kinds(self) -> Sequence[int]:
        return self.change.kinds if isinstance(self.change, EditRequest) else ()


def list_rivals(repairs: Sequence[Repair]) -> list[Repair]:
    """Return the best repair of each other statement that is about as likely as the first."""
    best = repairs[0]
    rivals = {best.suspect.location: best}
    for repair in repairs:
        if repair.wrong_names == best.wrong_names and repair.cost <= best.cost + RIVAL_MARGIN:
            rivals.setdefault(repair.suspect.location, repair)
    return list(rivals.values())[1:]


class RepairRanker:
    def __init__(self, graph: DataflowGraph, goal: Goal, runner: TrialRunner) -> None:
        self._graph, self._goal, self._runner = graph, goal, runner

    def sort_repairs(self, repairs: list[Repair]) -> list[Repair]:
        repairs.sort(key=self.rank_repair)
        return repairs and self._prefer_exact_values(self._prefer_common_consumer(repairs))

    def rank_repair(self, repair: Repair) -> tuple[float, ...]:
        index = repair.suspect.value_index
        position = np.inf if index is None else self._find_first_position(index)
        # Each result may lack the factor on a line of its own, so it counts as repairing one.
        wrong_count = len(self._goal.wrong_names) - 1 if repair.is_coincidence else 0
        return max(wrong_count, len(repair.wrong_names)), round(repair.cost, 6), position

    def _prefer_exact_values(self, repairs: list[Repair]) -> list[Repair]:
        """A sign or a factor can be put right on several lines. Only one restores its landmarks."""
        # A substitution puts in a landmark, whichever line is at fault.
        edits = (item for item in list_rivals(repairs) if not item.is_substitution)
        slips = (
            item
            for item in repairs
            if item.is_complete and item.edit_kinds == SLIP_KINDS
            if item.cost <= MAX_SLIP_COST
        )
        by_location: dict[SourceLocation, Repair] = {}
        for repair in (repairs[0], *edits, *slips):
            by_location.setdefault(repair.suspect.location, repair)
        rivals = [*by_location.values()][:MAX_TRACED_RIVALS]
        if len(rivals) == 1 or repairs[0].is_substitution or self._graph.trace.raising_statement:
            return repairs

        def count_exact_values(repair: Repair) -> int:
            trace = self._runner.trace_change(repair.change)
            return (
                DataflowGraph(trace, self._graph.value_index).count_exact_values() if trace else 0
            )

        counts = {repair.suspect.location: count_exact_values(repair) for repair in rivals}
        best_count = max(counts.values())
        best = next(repair for repair in rivals if counts[repair.suspect.location] == best_count)
        others = (
            item for item in repairs if counts.get(item.suspect.location, np.inf) >= best_count
        )
        return [best, *others]

    def _prefer_common_consumer(self, repairs: list[Repair]) -> list[Repair]:
        """If each of two terms can make up for the fault equally well, put their sum first."""
        best_rank = self.rank_repair(repairs[0])[:2]
        tied = {
            repair.suspect.value_index: repair
            for repair in reversed(repairs)
            if self.rank_repair(repair)[:2] == best_rank
            if repair.suspect.value_index is not None
        }
        ancestors = {index: self._graph.collect_ancestors([index]) & tied.keys() for index in tied}
        origins = {index for index in tied if len(ancestors[index]) == 1}
        consumers = [index for index in tied if len(origins) > 1 and origins <= ancestors[index]]
        return [tied[min(consumers)], *repairs] if consumers else repairs

    def _find_first_position(self, index: int) -> int:
        """A loop over layers may have assigned a wrong value of another shape on the same line."""
        graph, value = self._graph, self._graph.values[index]
        first = graph.get_iterations(index)[0]
        earlier_faults = (
            position
            for position, other in enumerate(graph.values[:first])
            if (other.location, other.name) == (value.location, value.name)
            and graph.get_status(position) is not Status.EXACT
        )
        return next(earlier_faults, first)


def has_repaired_error(graph: DataflowGraph, repaired_trace: Trace) -> bool:
    """Return whether a right output comes from the statement that raised.

    Any change that lets the call finish leaves the other outputs right.
    """
    assert graph.trace.raising_statement
    repaired = DataflowGraph(repaired_trace, graph.value_index)
    outputs = filter(repaired.find_output_name, range(len(repaired.values)))
    locations = {repaired.values[index].location for index in repaired.collect_ancestors(outputs)}
    return graph.trace.raising_statement.location in locations
