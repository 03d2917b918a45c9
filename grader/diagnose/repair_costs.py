"""How unlikely it is that a repair of a statement shows that statement to be at fault."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from grader.arrays import Array
from grader.comparison import compute_relative_error
from grader.diagnose.candidates import Candidate
from grader.diagnose.dataflow import DataflowGraph, Status
from grader.diagnose.fault_localization import Suspect
from grader.diagnose.value_index import ValueIndex
from grader.trace.backend import OMISSION_KINDS, EditKind

SLIP_KINDS = (EditKind.REPLACEMENT, EditKind.REMOVAL)

# How unlikely it is that a repair of each kind is on the line at fault. A value can be put right
# at any statement after the fault, and a sign or a factor at many before it.
EDIT_COSTS = frozendict(
    {
        EditKind.REPLACEMENT: 0.0,
        EditKind.UNUSED_VARIABLE: 0.5,
        EditKind.REMOVAL: 0.3,
        EditKind.RESHAPING: 1.2,
        EditKind.INSERTION: 2.2,
        EditKind.OTHER_VARIABLE: 1.6,
        EditKind.OMITTED_VARIABLE: 2.2,
        EditKind.OMITTED_MATRIX: 2.2,
        EditKind.OMITTED_EXPRESSION: 2.6,
        EditKind.OMITTED_CALL: 2.2,
    }
)
DISTANCE_COST = 0.3  # for an edit, for each unit of the suspect's distance
COINCIDENCE_COST = 2.6  # the change does not repair the call on another part's probe
SUBSTITUTION_COST = 2.3
CORRECT_HELPER_COST = 3.0  # the change spoils a helper in order to suit a wrong argument
RESCALING_COST = 0.45  # the substituted value is a multiple of a landmark, not the landmark
# The statement's value is an earlier part's output, or its like in another layer has a correct use.
SOUND_VALUE_COST = 0.8
USED_VALUE_COST = 0.1  # the statement passes on a landmark that has led to another
FEEDBACK_COST = 1.0  # in a loop, the statement is right until it reads an earlier iteration
COPY_DISCOUNT = 0.9  # the statement computes nothing, so something is probably missing from it

FIT_TOLERANCE = 1e-4  # relative, of the factor that a candidate lacks


class Goal(NamedTuple):
    """What a repair must achieve. The names are those of outputs."""

    target_names: frozenset[str]  # at least one of these must come right
    wrong_names: frozenset[str]  # no other may go wrong
    unwritten_names: frozenset[str]  # no change is expected to put these right
    is_layout_fault: bool  # a shape or an order is wrong, as opposed to the numbers
    base_outputs: Sequence[Array] = ()  # of the part that this one builds on
    # Without intermediate values, putting in the expected output would blame every `return`.
    has_landmarks: bool = True
    common_ancestors: Set[int] = frozenset()  # the values from which every wrong output comes


class RepairCosts:
    def __init__(self, graph: DataflowGraph, goal: Goal) -> None:
        self._graph, self._goal = graph, goal

    def get_edit_cost(self, suspect: Suspect, kind: EditKind) -> float:
        # A later statement can make up for an omission too, so the earliest counts.
        is_passed_on = kind in (EditKind.UNUSED_VARIABLE, *OMISSION_KINDS) or (
            kind == EditKind.RESHAPING and not self._graph.trace.raising_statement
        )
        cost = EDIT_COSTS[kind] + DISTANCE_COST * (1 if is_passed_on else suspect.distance)
        cost += self._get_helper_cost(suspect)
        return cost - COPY_DISCOUNT * (kind not in SLIP_KINDS and self.is_copy(suspect))

    def get_substitution_cost(self, suspect: Suspect, candidate: Candidate) -> float:
        cost = SUBSTITUTION_COST + self._get_suspect_cost(suspect) + self._get_helper_cost(suspect)
        cost += FEEDBACK_COST * self._is_right_at_first(suspect, candidate)
        if (index := suspect.value_index) is None:
            return cost
        graph, (name, position) = self._graph, candidate.varied[-1]
        match = graph.value_index.find_match(candidate.values[name][position], True)
        if match and abs(match.scale - 1) <= FIT_TOLERANCE:
            return cost
        is_exact = graph.get_status(index) is Status.EXACT
        if not (is_exact or candidate.first_array.any()):  # as a penalty is zero for λ = 0
            return cost
        if not match or match.scale < 0 or self.is_rescaling(suspect, candidate):
            cost += RESCALING_COST * (2 if is_exact else 1)
        return cost

    def is_rescaling(self, suspect: Suspect, candidate: Candidate) -> bool:
        """Return whether `candidate` is a multiple of the statement's own value."""
        graph, index = self._graph, suspect.value_index
        if index is None:
            return False
        own = graph.values[graph.get_iterations(index)[0]].array
        return bool(find_factor(candidate.first_array, own, graph.value_index))

    def _get_helper_cost(self, suspect: Suspect) -> float:
        index = suspect.value_index
        return CORRECT_HELPER_COST * (index is not None and self._graph.is_in_correct_helper(index))

    def _is_right_at_first(self, suspect: Suspect, candidate: Candidate) -> bool:
        graph, index = self._graph, suspect.value_index
        if index is None or not graph.is_in_loop(index):
            return False
        first = graph.get_iterations(index)[0]
        own, expected = graph.values[first].array, candidate.first_array
        is_same = own.shape == expected.shape and np.allclose(own, expected, rtol=FIT_TOLERANCE)
        return is_same and graph.get_status(first) is Status.EXACT

    def _get_suspect_cost(self, suspect: Suspect) -> float:
        if self.is_copy(suspect):
            return -COPY_DISCOUNT
        if (index := suspect.value_index) is None:
            return 0.0
        graph, array = self._graph, self._graph.values[index].array
        if not array.any():  # A sum starts at zero, and any other start can make up for a fault.
            return 2 * SOUND_VALUE_COST
        is_passed_on = any(
            np.array_equal(graph.values[source].array, array)
            for source in graph.values[index].sources
        )
        is_base_output = any(
            compute_relative_error(array.squeeze(), output) <= FIT_TOLERANCE
            for output in self._goal.base_outputs
        )
        if is_passed_on:
            return USED_VALUE_COST * (
                graph.has_confirmed_origin(index) or not graph.is_derived(index)
            )
        return SOUND_VALUE_COST * (is_base_output or self._has_parallel(index))

    def is_copy(self, suspect: Suspect) -> bool:
        """Return whether the statement computes nothing, and is not just a name for an input."""
        graph, index = self._graph, suspect.value_index
        if index is None or not graph.is_plain_copy(index):
            return False
        return self._goal.is_layout_fault or graph.is_updated(index) or graph.is_derived(index)

    def _has_parallel(self, index: int) -> bool:
        graph = self._graph
        if graph.get_status(index) is not Status.EXACT or not (match := graph.find_match(index)):
            return False
        return any(
            graph.values[other].location != graph.values[index].location
            and graph.get_status(other) is Status.EXACT
            and (other_match := graph.find_match(other))
            and other_match.landmark.family == match.landmark.family
            and other_match.landmark.node is not match.landmark.node
            and any(map(self._is_rescaled_copy, graph.consumers[other]))
            for *_, other in graph.list_assignments()
        )

    def _is_rescaled_copy(self, index: int) -> bool:
        match = self._graph.find_match(index)
        return bool(match and match.is_exact and match.landmark.node.operation == "divide")


def find_factor(array: Array, base: Array, value_index: ValueIndex) -> float | None:
    """Return the plausible scale that turns `base` into `array`, if there is one."""
    if array.shape != base.shape:
        return None
    factor = np.vdot(array, base) / (np.vdot(base, base) or np.inf)
    is_parallel = np.allclose(array, factor * base, rtol=FIT_TOLERANCE)
    return float(factor) if is_parallel and value_index.is_plausible_scale(factor) else None
