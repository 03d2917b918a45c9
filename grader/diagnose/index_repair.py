"""Repairing the statements that select data: loop headers, sizes, indices, windows and caches.

The general search follows wrong floating-point values back to their source. These statements give
integers or correct entries, which lead it nowhere, so each is tried in turn.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from grader.diagnose.dataflow import DataflowGraph, is_loop_header
from grader.diagnose.fault_description import Certainty, FaultLocation
from grader.diagnose.trials import Change, TrialRunner, estimate_trial_work
from grader.judge.binding import ProbeRef
from grader.location import SourceLocation
from grader.spec import Probe
from grader.trace.backend import EditKind, EditRequest, Substitution
from grader.trace.record import StatementKind, TracedValue

# In units of `estimate_trial_work`. It allows about 500 trials of a convolution in four loops.
MAX_WORK = 500_000
MAX_EDITS = 120  # in one round, for one statement
MAX_SIZE = 20_000  # of a value that an edited statement gives
MAX_SUBSTITUTED_LENGTH = 12
# The kinds of edits, in the order in which they are tried, each with a pattern for its statements.
EDIT_ROUNDS = (
    ((EditKind.EXCHANGE, EditKind.OTHER_VARIABLE), ""),
    ((EditKind.REPLACEMENT,), ""),
    ((EditKind.INSERTION,), r"\[.*(str\(|\{|%)"),  # such as `+ 1` in a key with a layer's number
)


def is_integer(value: TracedValue) -> bool:
    """Return whether `value` is a size or an index."""
    return not value.array.ndim and float(value.array).is_integer()


def find_graded_call(graph: DataflowGraph) -> int:
    """Return the index of the graded function's call. Earlier calls belong to its forward pass."""
    return max((i for i, call in enumerate(graph.trace.calls) if not call.location), default=0)


class StatementTrials:
    """Tries changes of single statements on a failing probe, within one budget."""

    def __init__(self, graph: DataflowGraph, probe_ref: ProbeRef) -> None:
        function, probe = probe_ref.function, probe_ref.get_probe()
        trial_count = MAX_WORK // estimate_trial_work(graph.trace)

        def create_runner(item: Probe) -> TrialRunner:
            expected = function.spec.get_expected(item)
            return TrialRunner(function, item, (), expected, item.tolerance, trial_count)

        self._runner, self._names = create_runner(probe), set(probe_ref.list_output_names())
        probes = function.probe_set.get_probes(probe_ref.part)
        # Sizes that are equal on one probe make a wrong edit succeed there.
        self._checkers = [create_runner(item) for item in probes if item is not probe]

    def has_repairing_edit(self, request: EditRequest) -> bool:
        indices = self._list_successes(self._runner, request)
        edits = (request._replace(start=index, stop=index + 1) for index in indices)
        return any(
            all(self._list_successes(checker, edit) for checker in self._checkers) for edit in edits
        )

    def has_repairing_value(self, substitutions: Sequence[Substitution]) -> bool:
        return bool(self._list_successes(self._runner, substitutions))

    def _list_successes(self, runner: TrialRunner, change: Change) -> list[int]:
        [outcomes] = runner.try_changes([change]) if runner.remaining_count > 0 else [[]]
        return [i for i, outcome in enumerate(outcomes) if not outcome.wrong_names & self._names]


def find_index_repair(graph: DataflowGraph, probe_ref: ProbeRef) -> FaultLocation | None:
    """Return a selecting statement of which one change gives the expected outputs."""
    trials, locations = StatementTrials(graph, probe_ref), _list_selecting_statements(graph)
    for kinds, pattern in EDIT_ROUNDS:
        for location in locations:
            request = EditRequest(location, kinds, 0, MAX_EDITS, MAX_SIZE)
            if re.search(pattern, location.source) and trials.has_repairing_edit(request):
                return _describe_repair(location)
    for substitutions in _iter_size_substitutions(graph):
        location = substitutions[0].location
        if trials.has_repairing_value(substitutions):
            return _describe_repair(location)
    return None


def _describe_repair(location: SourceLocation) -> FaultLocation:
    description = f"With a change to line {location.line} alone, the result is right."
    return FaultLocation(location, description, Certainty.CONFIRMED)


def _list_selecting_statements(graph: DataflowGraph) -> list[SourceLocation]:
    """Return them in the order of their first run, without those of a correct forward pass."""
    values_by_location: dict[SourceLocation | None, list[TracedValue]] = {}
    for value in graph.values:
        values_by_location.setdefault(value.location, []).append(value)
    start = find_graded_call(graph)

    def is_selecting(location: SourceLocation) -> bool:
        all_values = values_by_location.get(location, [])
        values = [value for value in all_values if value.name]
        if all_values and all_values[-1].call_index < start:  # only what fills the cache
            is_result = not all_values[-1].call_index and location.source.startswith("return")
            return is_result or (bool(values) and all(map(_is_container_item, values)))
        if is_loop_header(location):
            return True
        has_call = re.search(r"\b(?!str\b)\w+\(", location.source.partition("#")[0])
        return bool(values) and all(
            is_integer(value) or (value.kind == StatementKind.COPY and not has_call)
            for value in values
        )

    return list(filter(is_selecting, graph.trace.statements))


def _is_container_item(value: TracedValue) -> bool:
    return value.kind == StatementKind.COPY and value.name.endswith("]")


def _iter_size_substitutions(graph: DataflowGraph) -> Iterator[list[Substitution]]:
    """Yield the other values of each size that is assigned once, the latest size first."""
    for first, *later in reversed(graph.list_assignments()):
        value = graph.values[first]
        is_size = is_integer(value) and value.kind != StatementKind.LOOP and value.array
        if is_size and value.location and value.name.isidentifier() and not later:
            yield [
                Substitution(value.location, {value.name: [np.array(float(length))]})
                for length in range(1, MAX_SUBSTITUTED_LENGTH + 1)
            ]
