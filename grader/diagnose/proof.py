"""Confirming a suspect: change that statement alone, run again, and see the result come right.

A change is a small edit of the statement, or a landmark in place of its value. Several statements
can often be changed with success, so each repair has a cost, and the cheapest gives the line.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse

import numpy as np

from grader.diagnose.anomalies import is_lost_update
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.edit_search import find_complete_edits, list_edit_tasks
from grader.diagnose.fault_localization import LATER_FAULT_DISTANCE, Suspect
from grader.diagnose.repair_costs import (
    COPY_DISCOUNT,
    SLIP_KINDS,
    SUBSTITUTION_COST,
    Goal,
    RepairCosts,
)
from grader.diagnose.repair_trials import RepairTester, Task
from grader.diagnose.repairs import Repair, RepairRanker
from grader.diagnose.trials import TrialRunner
from grader.location import SourceLocation
from grader.trace.backend import EditKind, EditRequest

# See `Task.delay`.
SUBSTITUTION_DELAY, LIKELY_EDIT_DELAY, UNLIKELY_EDIT_DELAY = 0.5, 1.0, 3.0
EDITS_PER_PAGE, TASKS_PER_BATCH = 36, 3
FURTHER_BUDGET_FACTOR, PARTIAL_BUDGET_FACTOR = 4, 2
HORIZON = 2.5  # after a repair, the search goes this much further for a cheaper one
# A value that the reference lacks may be right, and a substitution there may only make up for a
# later fault. So edits that are this much cheaper are still tried after it, and further away.
CLEAR_SAVING, SUBSTITUTION_HORIZON = 0.4, 3.5


class RepairSearch:
    """Each method returns the repairs that it finds, the best first."""

    def __init__(
        self,
        graph: DataflowGraph,
        goal: Goal,
        runner: TrialRunner,
        other_runner: TrialRunner | None,
    ) -> None:
        self._graph, self._goal, self._runner = graph, goal, runner
        self._costs, self._ranker = RepairCosts(graph, goal), RepairRanker(graph, goal, runner)
        self._tester = RepairTester(graph, goal, runner, other_runner)
        self.running_locations = self._tester.running_locations
        self._pending: list[Task] = []

    def find_repairs(self, suspects: Sequence[Suspect], is_slip_only: bool = False) -> list[Repair]:
        self._pending = [*self._iter_tasks(suspect, is_slip_only) for suspect in suspects]
        repairs = self._run_tasks(lambda task: True)
        # Code in another style than the reference has many unmatched values before its fault.
        repairs = repairs or self._run_tasks(self._is_slip_in_unmatched_value)
        return self._ranker.sort_repairs(repairs)

    def search_further(self, suspects: Sequence[Suspect], known: list[Repair]) -> list[Repair]:
        """Go on after `find_repairs`, which gave `known`, until an edit repairs every output."""
        best = known[0] if known else None
        if best and best.is_rescaling:
            return known  # A factor can be inserted on many lines, so an edit would show no more.
        if best and best.is_complete and self._has_exact_sources(best):
            return known
        is_partial = best and not best.is_complete  # With two faults, no such edit exists.
        self._runner.renew_budget(PARTIAL_BUDGET_FACTOR if is_partial else FURTHER_BUDGET_FACTOR)
        remaining = [task for task in self._pending if task.request or not known]
        tasks = list_edit_tasks(self._tester, suspects, remaining)
        found = find_complete_edits(self._tester, self._runner, tasks)
        complete = [repair for repair in known + found if repair.is_complete_edit]
        agreeing = [item for item in complete if best and item.line == best.line]
        return self._ranker.sort_repairs(agreeing or complete or known + found)

    def retry_edit(self, suspects: Sequence[Suspect], earlier: Repair) -> list[Repair]:
        """Try the edit that has repaired another part. It must repair every output here too."""
        assert isinstance(earlier.change, EditRequest)
        own = (suspect for suspect in suspects if suspect.location == earlier.suspect.location)
        repairs = self._tester.run_nearest([Task(item, 0, 0, earlier.change) for item in own], 1)
        return [repair for repair in repairs if repair.is_complete_edit]

    def _has_exact_sources(self, substitution: Repair) -> bool:
        """Otherwise the landmark may only have erased an earlier fault."""
        raising = self._graph.trace.raising_statement
        if raising and raising.location == substitution.suspect.location:
            return False
        index = substitution.suspect.value_index
        sources = [] if index is None else self._graph.values[index].sources
        has_copy = any(map(self._graph.is_plain_copy, sources))  # It may lack a step.
        return not (has_copy or self._list_inexact_origins(substitution))

    def _list_inexact_origins(self, repair: Repair) -> set[int]:
        """Return the earlier values that may be wrong, so that `repair` only makes up for them."""
        index = repair.suspect.value_index
        return set() if index is None else self._graph.collect_inexact_ancestors(index)

    def _run_tasks(self, is_selected: Callable[[Task], bool]) -> list[Repair]:
        """Run the selected tasks, and leave those that did not run for a later pass."""
        tasks = list(filter(is_selected, self._pending))
        self._pending = list(filterfalse(is_selected, self._pending))
        repairs: list[Repair] = []
        self._runner.renew_budget()
        batch_size = 1  # The first suspect is usually the right one.
        while tasks and self._runner.remaining_count > 0:
            repairs += self._tester.run_nearest(tasks, batch_size)
            needed = self._select_needed(tasks, repairs) if repairs else tasks
            self._pending += (task for task in tasks if repairs and task not in needed)
            tasks, batch_size = needed, TASKS_PER_BATCH
        self._pending += tasks
        return repairs

    def _is_slip_in_unmatched_value(self, task: Task) -> bool:
        index = task.suspect.value_index
        return (
            task.is_slip and index is not None and self._graph.get_status(index) is Status.UNMATCHED
        )

    def _iter_tasks(self, suspect: Suspect, is_slip_only: bool) -> Iterator[Task]:
        is_layout_fault, is_copy = self._goal.is_layout_fault, self._costs.is_copy(suspect)
        delays: dict[tuple[EditKind, ...], float] = {
            SLIP_KINDS: 0.0,
            (EditKind.UNUSED_VARIABLE,): LIKELY_EDIT_DELAY - is_copy,
        }
        if not is_slip_only:
            index = suspect.value_index
            is_misnamed = is_layout_fault or (
                index is not None and is_lost_update(self._graph, index)
            )
            delays |= {
                (EditKind.RESHAPING,): SUBSTITUTION_DELAY
                if is_layout_fault
                else UNLIKELY_EDIT_DELAY,
                (EditKind.OTHER_VARIABLE,): UNLIKELY_EDIT_DELAY - is_copy - is_misnamed,
                (EditKind.INSERTION,): LIKELY_EDIT_DELAY if is_copy else UNLIKELY_EDIT_DELAY,
            }
        for kinds, delay in delays.items():
            yield self._tester.build_edit_task(suspect, kinds, delay, EDITS_PER_PAGE)
        if (self._goal.has_landmarks and not is_slip_only) or self._is_self_copy(suspect):
            delay = SUBSTITUTION_DELAY - is_copy / 2
            yield Task(suspect, delay, SUBSTITUTION_COST - COPY_DISCOUNT * is_copy, None)

    def _is_self_copy(self, suspect: Suspect) -> bool:
        """Return whether the statement has no effect, as `J = J` has none."""
        graph, index = self._graph, suspect.value_index
        if index is None or (source := graph.find_copied_source(index)) is None:
            return False
        name = graph.values[index].name
        return bool(name) and name == graph.values[source].name

    def _select_needed(self, tasks: Sequence[Task], repairs: Sequence[Repair]) -> list[Task]:
        """Keep the tasks that may find a cheaper repair for some output."""
        goal = self._goal
        max_cost = max(
            min((item.cost for item in repairs if name not in item.wrong_names), default=np.inf)
            for name in goal.wrong_names - goal.unwritten_names | goal.target_names
        )
        best = min(repairs, key=self._ranker.rank_repair)
        horizon = best.suspect.distance + HORIZON
        is_partial = not best.wrong_names <= goal.unwritten_names
        # If a statement's right value repairs every output, the fault is not after it.
        last_indices = (
            self._graph.get_iterations(index)[-1]
            for repair in repairs
            if repair.wrong_names <= goal.unwritten_names
            and (index := repair.suspect.value_index) is not None
            and self._graph.get_status(index) is Status.UNMATCHED
        )
        last_index = min(last_indices, default=np.inf)

        # A sign or a factor can be put right on any later line too.
        origins = self._list_inexact_origins(best)
        has_factor = best.is_rescaling or any(map(self._graph.is_scaled, origins))
        earlier = {self._graph.values[index].location for index in origins if has_factor}
        shared = self._list_shared_sources(repairs) if is_partial else set()

        def is_needed(task: Task) -> bool:
            if task.is_slip and task.suspect.location in earlier:
                return True
            # One fault there would explain the outputs that are still wrong, too.
            if task.suspect.location in shared and (task.is_slip or best.is_substitution):
                return True
            if best.is_substitution and self._may_undercut(task, best):
                return True
            if (is_partial or best.is_substitution) and self._may_be_earlier_cause(task, best):
                return True
            is_early = (task.suspect.value_index or 0) <= last_index
            return is_early and task.order <= horizon and task.min_cost <= max_cost

        return list(filter(is_needed, tasks))

    def _list_shared_sources(self, repairs: Sequence[Repair]) -> set[SourceLocation | None]:
        """Return the arithmetic just before `repairs` from which every wrong output comes."""
        graph = self._graph
        indices = (item.suspect.value_index for item in repairs)
        sources = {*graph.values[index].sources for index in indices if index is not None}
        nearest = graph.collect_ancestors(sources, graph.is_computed) & self._goal.common_ancestors
        return {graph.values[index].location for index in nearest if graph.is_computed(index)}

    def _may_undercut(self, task: Task, substitution: Repair) -> bool:
        """Return whether `task` may show that `substitution` only makes up for another fault."""
        if task.request and task.suspect.location in self._list_senders(substitution.suspect):
            index = substitution.suspect.value_index
            return task.is_slip or (index is not None and not self._graph.is_computed(index))
        if not task.request or task.min_cost + CLEAR_SAVING > substitution.cost:
            return False
        # The expected output in place of a returned value repairs any fault.
        if task.is_slip and substitution.suspect.value_index in self._graph.trace.final_indices:
            return task.suspect.value_index in self._goal.common_ancestors
        if task.order > substitution.suspect.distance + SUBSTITUTION_HORIZON:
            return False
        kind, index = task.request.kinds[0], task.suspect.value_index
        if kind == EditKind.UNUSED_VARIABLE or self._costs.is_copy(task.suspect):
            return True
        return (
            kind in SLIP_KINDS
            and index is not None
            and self._graph.is_computed(index)
            and self._graph.get_status(index) is Status.UNMATCHED
            and task.order <= substitution.suspect.distance + LATER_FAULT_DISTANCE
            and not task.request.start
        )

    def _list_senders(self, suspect: Suspect) -> set[SourceLocation | None]:
        """Return the statements that pass values on to `suspect`, as through a cache."""
        graph, index = self._graph, suspect.value_index
        sources = graph.trace.final_indices if index is None else graph.values[index].sources
        chains = graph.collect_ancestors(sources, lambda i: graph.find_copied_source(i) is None)
        return {graph.values[i].location for i in chains if graph.find_copied_source(i) is not None}

    def _may_be_earlier_cause(self, task: Task, repair: Repair) -> bool:
        """Return whether `repair` may make up for an earlier fault, or only for a part of it."""
        index, repaired_index = task.suspect.value_index, repair.suspect.value_index
        if not task.request or index is None or repaired_index is None or index > repaired_index:
            return False
        if repair.is_substitution and repair.wrong_names & self._goal.target_names:
            return True
        return self._is_slip_in_unmatched_value(task)
