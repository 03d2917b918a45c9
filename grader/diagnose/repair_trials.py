"""Trying the edits or substitutions of a suspect, and keeping those that put an output right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grader.diagnose.candidates import Candidate, CandidateFinder, list_joint_candidates
from grader.diagnose.dataflow import DataflowGraph, Status, is_loop_header
from grader.diagnose.fault_localization import Suspect
from grader.diagnose.repair_costs import (
    COINCIDENCE_COST,
    FIT_TOLERANCE,
    SLIP_KINDS,
    Goal,
    RepairCosts,
    find_factor,
)
from grader.diagnose.repairs import Repair
from grader.diagnose.trials import Outcome, TrialRunner
from grader.location import SourceLocation
from grader.trace.backend import EditKind, EditRequest, Substitution
from grader.trace.record import StatementKind

# Edits are tried a page at a time, so that one long statement does not use up the trials.
PAGE_DELAY, MAX_REPAIRS_PER_PAGE = 0.6, 10
# An edited statement may give this many entries, or this multiple of the largest traced array.
MIN_SIZE_LIMIT, SIZE_LIMIT_FACTOR = 2000, 4


class Task(NamedTuple):
    suspect: Suspect
    delay: float  # it is tried as if the suspect were this much further away
    min_cost: float  # of a repair that it may find
    request: EditRequest | None  # None for substitutions

    @property
    def order(self) -> float:
        return self.suspect.distance + self.delay

    @property
    def is_slip(self) -> bool:
        return bool(self.request and self.request.kinds == SLIP_KINDS)


class RepairTester:
    """`other_runner` is for another probe, on which an edit should work as well."""

    def __init__(
        self,
        graph: DataflowGraph,
        goal: Goal,
        runner: TrialRunner,
        other_runner: TrialRunner | None,
    ) -> None:
        self._graph, self._goal = graph, goal
        self._runner, self._other_runner = runner, other_runner
        self._costs = RepairCosts(graph, goal)
        # The statements of which a replacement gives outputs of the right shapes, right or not.
        self.running_locations: set[SourceLocation] = set()
        largest_size = max((value.array.size for value in graph.values), default=0)
        self._max_size = max(MIN_SIZE_LIMIT, SIZE_LIMIT_FACTOR * largest_size)

    def build_edit_task(
        self, suspect: Suspect, kinds: tuple[EditKind, ...], delay: float, page_size: int
    ) -> Task:
        request = EditRequest(suspect.location, kinds, 0, page_size, self._max_size)
        return Task(suspect, delay, self._costs.get_edit_cost(suspect, kinds[0]), request)

    def run_nearest(self, pending: list[Task], task_count: int) -> list[Repair]:
        """Run the first tasks by `order`. In `pending`, each gives way to its next page, if any."""
        pending.sort(key=lambda task: task.order)
        batch, pending[:] = pending[:task_count], pending[task_count:]
        edits = list(self._try_edits([task for task in batch if task.request], pending))
        return edits + self._try_substitutions([task for task in batch if not task.request])

    def _is_repaired(self, outcome: Outcome) -> bool:
        has_progress = not self._goal.target_names <= outcome.wrong_names
        return has_progress and outcome.wrong_names <= self._goal.wrong_names

    # Edits

    def _try_edits(self, tasks: Sequence[Task], pending: list[Task]) -> Iterator[Repair]:
        requests = [task.request for task in tasks if task.request]
        all_outcomes = self._runner.try_changes(requests)
        for task, request, outcomes in zip(tasks, requests, all_outcomes, strict=True):
            if len(outcomes) == request.stop - request.start:
                page = request._replace(start=request.stop, stop=request.stop + len(outcomes))
                pending.append(task._replace(delay=task.delay + PAGE_DELAY, request=page))
            # A shorter loop avoids any error in its body.
            is_header = is_loop_header(task.suspect.location)
            if not is_header and any(map(self._is_running_replacement, outcomes)):
                self.running_locations.add(task.suspect.location)
            successes = [
                (request._replace(start=index, stop=index + 1), outcome)
                for index, outcome in enumerate(outcomes, request.start)
                if self._is_repaired(outcome)
            ]
            yield from self._iter_edit_repairs(task.suspect, successes[:MAX_REPAIRS_PER_PAGE])

    def _is_running_replacement(self, outcome: Outcome) -> bool:
        if not (outcome.outputs and outcome.edit and outcome.edit.kind == EditKind.REPLACEMENT):
            return False
        expected = self._runner.expected
        return all(array.shape == expected[name].shape for name, array in outcome.outputs.items())

    def _iter_edit_repairs(
        self, suspect: Suspect, successes: Sequence[tuple[EditRequest, Outcome]]
    ) -> Iterator[Repair]:
        requests = [request for request, _ in successes]
        runner = self._other_runner
        checks = runner.try_changes(requests) if runner else [[] for _ in requests]
        for (request, outcome), check in zip(successes, checks, strict=True):
            if not outcome.edit:
                continue
            cost = self._costs.get_edit_cost(suspect, outcome.edit.kind)
            is_complete = outcome.is_complete and not self._may_skip_error(suspect, outcome)
            if any(other.wrong_names - outcome.wrong_names for other in check):
                cost += COINCIDENCE_COST
                is_complete = is_complete and all(other.is_complete for other in check)
            line, wrong_names = outcome.edit.line, outcome.wrong_names
            yield Repair(suspect, line, request, wrong_names, cost, is_complete)

    def _may_skip_error(self, suspect: Suspect, outcome: Outcome) -> bool:
        """Return whether outputs may be zero only because the raising statement no longer runs."""
        raising = self._graph.trace.raising_statement
        if not (raising and outcome.wrong_names):
            return False
        return suspect.location not in self._graph.collect_neighbours(raising.location)

    # Substitutions

    def _try_substitutions(self, tasks: Sequence[Task]) -> list[Repair]:
        suspects = [task.suspect for task in tasks]
        pending = [(item, found) for item in suspects if (found := self._list_candidates(item))]
        repairs = []
        for is_fitted in (False, True):
            changes = [
                [Substitution(suspect.location, candidate.values) for candidate in candidates]
                for suspect, candidates in pending
            ]
            results = zip(pending, changes, self._runner.try_changes(changes), strict=True)
            pending = []
            for (suspect, candidates), substitutions, outcomes in results:
                trials = list(zip(candidates, outcomes, strict=False))
                for (candidate, outcome), substitution in zip(trials, substitutions, strict=False):
                    if self._is_repaired(outcome) and not self._is_chance(suspect, outcome):
                        repairs.append(
                            self._build_repair(suspect, candidate, substitution, outcome)
                        )
                if not is_fitted and (scaled := list(self._iter_rescaled(trials))):
                    pending.append((suspect, scaled))
        return repairs

    def _is_chance(self, suspect: Suspect, outcome: Outcome) -> bool:
        """Return whether another array in place of a landmark puts only single numbers right."""
        graph, index, expected = self._graph, suspect.value_index, self._runner.expected
        if index is None or not graph.is_computed(index) or graph.values[index].array.size == 1:
            return False
        is_landmark = graph.get_status(index) is Status.EXACT and not graph.is_partial(index)
        repaired_names = self._goal.wrong_names - outcome.wrong_names
        is_number = all(expected[name].size == 1 for name in repaired_names)
        return is_landmark and is_number and bool(outcome.wrong_names - self._goal.unwritten_names)

    def _build_repair(
        self, suspect: Suspect, candidate: Candidate, substitution: Substitution, outcome: Outcome
    ) -> Repair:
        is_coincidence = self._is_coincidence(suspect, candidate, outcome)
        cost = (
            self._costs.get_substitution_cost(suspect, candidate)
            + COINCIDENCE_COST * is_coincidence
        )
        line = suspect.location.line or 0
        lacks_landmark = not self._graph.value_index.find_match(candidate.first_array, True)
        return Repair(
            suspect,
            line,
            [substitution],
            outcome.wrong_names,
            cost,
            outcome.is_complete,
            is_coincidence,
            lacks_landmark,
            self._costs.is_rescaling(suspect, candidate),
        )

    def _is_coincidence(self, suspect: Suspect, candidate: Candidate, outcome: Outcome) -> bool:
        """Return whether it scales packed results, of which the other probe needs only one term."""
        graph, index, runner = self._graph, suspect.value_index, self._other_runner
        if not runner or index is None or graph.values[index].kind != StatementKind.COPY:
            return False
        value = graph.values[index]
        factor = find_factor(candidate.first_array, value.array, graph.value_index)
        if not (factor and len(value.sources) > 1 and (trace := runner.unchanged_trace)):
            return False
        if [item.location for item in trace.values[index : index + 1]] != [value.location]:
            return False
        finder = CandidateFinder(DataflowGraph(trace, graph.value_index), value.name, index)
        substitution = Substitution(suspect.location, finder.scale_own_values(factor).values)
        [checks] = runner.try_changes([[substitution]])
        return any(check.wrong_names - outcome.wrong_names for check in checks)

    def _list_candidates(self, suspect: Suspect) -> list[Candidate]:
        graph, index = self._graph, suspect.value_index
        raising = graph.trace.raising_statement
        if raising and raising.location == suspect.location and raising.name:
            name, index, sources = raising.name, None, graph.trace.final_indices
        elif (
            index is None
            or graph.values[index].kind == StatementKind.LOOP
            or self._is_passed_on(suspect)
            or self._is_zero_start(index)
            or graph.is_in_correct_helper(index)
        ):
            return []
        else:
            name, sources = graph.values[index].name, graph.values[index].sources
        # After a wrong value, the right one would repair the call without showing anything.
        unexplained = graph.list_unexplained(sources)
        if any(graph.values[other].location != suspect.location for other in unexplained):
            return []
        is_array = index is None or graph.values[index].array.size > 1
        may_change_shape = is_array and (self._goal.is_layout_fault or self._costs.is_copy(suspect))
        candidates = CandidateFinder(graph, name, index).list_candidates(may_change_shape)
        # With zeros for a baseline, one trial shows which multiple of a candidate would be right.
        own = {_get_layout(item): item for item in candidates[:2] if not item.landmark}
        zeros = [item.scale_by(0) for item in own.values()]
        pairs = list_joint_candidates(graph, index) if index is not None else []
        return [*zeros, *candidates, *pairs][: max(self._runner.remaining_count, 0)]

    def _iter_rescaled(self, trials: Sequence[tuple[Candidate, Outcome]]) -> Iterator[Candidate]:
        """Yield each multiple of a candidate that is right if the output is linear in it."""
        baselines = {_get_layout(item): outcome.outputs for item, outcome in reversed(trials)}
        value_index = self._graph.value_index
        for candidate, outcome in trials:
            if candidate.landmark and candidate.first_array.size == len(candidate.varied) == 1:
                continue  # Any number is a multiple of the statement's own.
            baseline = baselines[_get_layout(candidate)]
            for name in sorted(self._goal.target_names & outcome.wrong_names & {*outcome.outputs}):
                expected, actual = self._runner.expected[name], outcome.outputs[name]
                arrays = baseline.get(name), actual
                if any(array is None or array.shape != expected.shape for array in arrays):
                    continue
                slope, gap = actual - baseline[name], expected - baseline[name]
                factor = np.vdot(slope, gap) / (np.vdot(slope, slope) or np.inf)
                if not np.linalg.norm(factor * slope - gap) < FIT_TOLERANCE * np.linalg.norm(gap):
                    continue
                scaled = candidate.scale_by(factor)
                if value_index.is_plausible_scale(factor) or value_index.find_match(
                    scaled.first_array
                ):
                    yield scaled
                    break

    # Statements that compute nothing

    def _is_passed_on(self, suspect: Suspect) -> bool:
        """Return whether the statement computes nothing and lacks nothing, as `return J`."""
        graph, index = self._graph, suspect.value_index
        if index is None or graph.values[index].name or self._costs.is_copy(suspect):
            return False
        return graph.find_copied_source(index) is not None

    def _is_zero_start(self, index: int) -> bool:
        """Return whether it starts a sum of numbers at 0. Another start can hide any fault."""
        value = self._graph.values[index]
        is_literal_zero = not (value.sources or value.array.ndim or value.array)
        return is_literal_zero and self._graph.is_updated(index)


def _get_layout(candidate: Candidate) -> object:
    return tuple(candidate.varied), candidate.first_array.shape
