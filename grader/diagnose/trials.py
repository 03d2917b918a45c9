"""Calling a submission with one statement changed, and comparing the result with the reference.

The worker receives intermediate values at most, never the reference's code or a verdict.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Outputs
from grader.comparison import outputs_agree
from grader.judge.calls import BoundFunction
from grader.spec import Probe
from grader.trace.backend import Edit, EditRequest, Substitution
from grader.trace.record import Trace, parse_trace
from grader.worker.protocol import CallRequest, ChangeTrial

WORK_PER_CALL, NUMBERS_PER_WORK = 120, 300
# For code that is far slower than its trace suggests.
MAX_CPU_SECONDS = 3.0

type Change = EditRequest | Sequence[Substitution]


class Outcome(NamedTuple):
    outputs: Outputs  # empty if the call raised
    wrong_names: frozenset[str]
    edit: Edit | None

    @property
    def is_complete(self) -> bool:
        """Whether each output is right, or else is absent or zero, as unwritten ones are."""
        wrong_arrays = (self.outputs[name] for name in self.wrong_names & {*self.outputs})
        return bool(self.outputs) and not any(map(np.any, wrong_arrays))


def estimate_trial_work(trace: Trace) -> int:
    """Return the work in units of one traced value. A timed budget would make reports vary."""
    number_count = sum(value.array.size for value in trace.values)
    return WORK_PER_CALL + len(trace.values) + number_count // NUMBERS_PER_WORK


class TrialRunner:
    """Makes the trials of one proof, within a budget."""

    def __init__(
        self,
        function: BoundFunction,
        probe: Probe,
        size_replacement: Sequence[int],
        expected: Outputs,
        tolerance: float,
        trial_count: int,
    ) -> None:
        # The trials use none of the time that the submission's other calls may take.
        self._function, self._probe, self.expected = function.with_new_budget(), probe, expected
        self._tolerance = tolerance
        self._request = function.build_request(probe.inputs, size_replacement=size_replacement)
        self._trial_count = self.remaining_count = trial_count
        self._remaining_seconds = MAX_CPU_SECONDS

    def renew_budget(self, factor: int = 1) -> None:
        """Allow `factor` times the first number of trials, within the time that is left."""
        self.remaining_count = factor * self._trial_count * (self._remaining_seconds > 0)

    def try_changes(self, changes: Sequence[Change]) -> list[list[Outcome]]:
        """Return the outcomes of each of `changes`: one for each edit or substitution."""
        outcomes = [
            list(map(self._build_outcome, trials))
            for trials in self._send(list(map(self._build_request, changes)))
        ]
        self.remaining_count -= sum(map(len, outcomes))
        return outcomes

    @cached_property
    def unchanged_trace(self) -> Trace | None:
        return self._function.record_trace(self._probe, *self._request.size_replacement[:1])

    def trace_change(self, change: Change) -> Trace | None:
        """Return the trace of the call with the first edit or substitution of `change`."""
        [trials] = self._send([self._build_request(change)._replace(is_traced=True)])
        return parse_trace(trials[0].trace_record) if trials else None

    def _build_request(self, change: Change) -> CallRequest:
        field: dict[str, Any] = {
            "edits" if isinstance(change, EditRequest) else "substitutions": change
        }
        return self._request._replace(**field)

    def _send(self, requests: Sequence[CallRequest]) -> list[Sequence[ChangeTrial]]:
        if not requests or self._remaining_seconds <= 0:
            return [() for _ in requests]
        cache, spec = self._function.cache, self._function.spec
        replies, seconds = cache.send(spec, requests, self._remaining_seconds)
        self._remaining_seconds -= seconds
        if len(replies) != len(requests) or replies[0].is_terminated:
            self._remaining_seconds = self.remaining_count = 0
            return [() for _ in requests]
        return [reply.trials for reply in replies]

    def _build_outcome(self, trial: ChangeTrial) -> Outcome:
        if trial.result is None:
            return Outcome({}, frozenset(self.expected), trial.edit)
        outputs = self._function.parse_outputs(self._probe.inputs, trial.result, self.expected)
        wrong_names = frozenset(
            name
            for name in self.expected
            if not outputs_agree(outputs, self.expected, [name], self._tolerance)
        )
        return Outcome(outputs, wrong_names, trial.edit)
