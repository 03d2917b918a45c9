"""Calling a submission's function: one `BoundFunction.call(probe)` gives one `CallResult`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from grader.arrays import Inputs, Outputs
from grader.comparison import compute_relative_error, outputs_agree
from grader.judge.limits import (
    FALLBACK_MEMORY,
    FULL_MEMORY,
    SEARCH_MEMORY,
    CallLimits,
    MemoryShares,
)
from grader.load.program import ErrorInfo, Signature
from grader.spec import Function, Part, Probe, ProbeSet
from grader.spec.calling import Convention
from grader.worker.protocol import CallReply, CallRequest, Session
from grader.worker.values import take_snapshot
lazy from grader.trace.record import Trace, parse_trace


class CallResult(NamedTuple):
    probe: Probe
    actual: Outputs  # those outputs that the submission returned
    expected: Outputs
    reply: CallReply
    seconds: float = 0.0  # of CPU time

    @property
    def error(self) -> ErrorInfo | None:
        return self.reply.error

    def matches(self, names: Iterable[str], tolerance: float | None = None) -> bool:
        """Return whether the outputs `names` are within `tolerance`, by default the probe's."""
        tolerance = self.probe.tolerance if tolerance is None else tolerance
        return outputs_agree(self.actual, self.expected, names, tolerance)

    def compute_error(self, name: str) -> float:
        return compute_relative_error(self.actual.get(name), self.expected[name])

    def has_expected_shape(self, name: str) -> bool:
        return name in self.actual and self.actual[name].shape == self.expected[name].shape

    def is_unwritten(self, part: Part) -> bool:
        """Return whether the outputs of `part` are absent, or are still a starter's zeros."""
        names = part.select_outputs(self.expected)
        has_values = any(name in self.actual and self.actual[name].any() for name in names)
        needs_values = any(name not in self.actual or self.expected[name].any() for name in names)
        return needs_values and not has_values


class _ResultKey(NamedTuple):
    convention_key: Hashable
    probe: Probe
    # The call ran out of reduced memory, so its result holds only while the memory is reduced.
    is_provisional: bool = False


class CallCache:
    """Makes the calls of one submission within its limits, and never the same call twice."""

    def __init__(self, session: Session, probe_set: ProbeSet, timeout: float) -> None:
        self.session, self.probe_set = session, probe_set
        self.limits = CallLimits(timeout)
        self.errors: defaultdict[Function, list[ErrorInfo]] = defaultdict(list)  # of all calls
        self._results: dict[_ResultKey, CallResult] = {}
        self._terminating_keys: set[Hashable] = set()  # of the conventions among `_results`
        # For `find_other_method`, by convention and then by output.
        self.gradient_methods: dict[Hashable, dict[str, str]] = {}
        self._prefetched: dict[Hashable, tuple[CallReply, float]] = {}
        self._can_prefetch = True
        self._memory_shares = FULL_MEMORY

    def copy(self, probe_set: ProbeSet) -> CallCache:
        """Return a cache for `probe_set` with the results so far, and the full time budget."""
        cache = CallCache(self.session, probe_set, self.limits.timeout)
        cache.limits.copy_terminations(self.limits)
        cache.errors.update({spec: list(errors) for spec, errors in self.errors.items()})
        cache._results.update(self._results)
        cache._terminating_keys.update(self._terminating_keys)
        return cache

    def call(self, function: BoundFunction, probe: Probe) -> CallResult:
        if result := self._find_result(function, probe):
            return result
        reply, seconds = self._get_reply(function, probe)
        key = _ResultKey(function.convention.key, probe, self._is_provisional_reply(probe, reply))
        if reply.is_terminated and not key.is_provisional:
            self._terminating_keys.add(key.convention_key)
        self._results[key] = function.build_result(probe, reply, seconds)
        return self._results[key]

    def reduce_memory(self) -> AbstractContextManager[None]:
        """Give the large calls of a search less memory."""
        return self._use_memory_shares(SEARCH_MEMORY)

    def restrict_small_calls(self) -> AbstractContextManager[None]:
        """Give small calls less memory too, if `reduce_memory` is in effect."""
        is_full = self._memory_shares is FULL_MEMORY
        return self._use_memory_shares(FULL_MEMORY if is_full else FALLBACK_MEMORY)

    def needs_full_memory(self, function: BoundFunction, probe: Probe) -> bool:
        """Return whether reduced memory is too little on `probe`, if it was too little on any."""
        self.call(function, probe)
        convention_key = function.convention.key
        if _ResultKey(convention_key, probe) not in self._results:
            return True
        provisional_keys = (key.convention_key for key in self._results if key.is_provisional)
        if probe.is_large or convention_key not in provisional_keys:
            return False
        request = function.build_request(probe.inputs, memory_share=FALLBACK_MEMORY.small)
        [reply], _ = self.send(function.spec, [request], self.limits.timeout)
        return reply.is_out_of_memory

    def has_other_termination(self, convention: Convention) -> bool:
        """Return whether a call under any other convention has terminated the worker."""
        return bool(self._terminating_keys - {convention.key})

    def prefetch(self, calls: Iterable[tuple[BoundFunction, Probe]]) -> None:
        """Send small `calls` of one function together, since a round trip costs more than each.

        If the worker is terminated, the replies are discarded and each call is later made alone.
        """
        if not self._can_prefetch or self.limits.has_terminations:
            return
        pending = {
            key: (function, probe)
            for function, probe in calls
            if (key := (function.convention.key, probe)) not in self._prefetched
            and not (
                self._find_result(function, probe)
                or probe.is_large
                or function.spec.timeout_mistake
            )
        }
        if len(pending) < 2:
            return
        functions, probes = zip(*pending.values(), strict=True)
        requests = [
            function.build_request(probe.inputs, memory_share=self._memory_shares.small)
            for function, probe in pending.values()
        ]
        replies, seconds = self.send(functions[0].spec, requests, self.limits.short_timeout, probes)
        self._can_prefetch = len(replies) == len(requests)
        if self._can_prefetch:
            for key, reply in zip(pending, replies, strict=True):
                self._prefetched[key] = reply, seconds / len(replies)

    def send(
        self,
        spec: Function,
        requests: Sequence[CallRequest],
        timeout: float,
        probes: Sequence[Probe] = (),
    ) -> tuple[list[CallReply], float]:
        """Return the replies and the CPU time that they took, which counts against the budget."""
        remaining_seconds = self.limits.get_remaining_seconds(spec)
        if remaining_seconds <= 0:
            return [self.limits.build_budget_reply()], 0.0
        replies = self.send_without_budget(spec, requests, min(timeout, remaining_seconds), probes)
        seconds = self.session.spent_seconds
        self.limits.add_spent_seconds(spec, seconds)
        self.errors[spec] += [reply.error for reply in replies if reply.error]
        return replies, seconds

    def send_without_budget(
        self,
        spec: Function,
        requests: Sequence[CallRequest],
        timeout: float,
        probes: Sequence[Probe] = (),
    ) -> list[CallReply]:
        """Return the replies. Neither their time nor their errors are recorded."""
        self.session.submit(requests, timeout)
        for probe in probes:  # The reference runs while the worker does.
            spec.get_expected(probe)
        return self.session.collect()

    def _find_result(self, function: BoundFunction, probe: Probe) -> CallResult | None:
        convention_key = function.convention.key
        result = self._results.get(_ResultKey(convention_key, probe))
        if result or self._memory_shares is FULL_MEMORY:
            return result
        return self._results.get(_ResultKey(convention_key, probe, is_provisional=True))

    def _get_reply(self, function: BoundFunction, probe: Probe) -> tuple[CallReply, float]:
        name = function.signature.name
        if termination := self.limits.find_termination(name, probe):
            return termination, 0.0
        if prefetched := self._prefetched.pop((function.convention.key, probe), None):
            return prefetched
        timeout = self.limits.get_timeout(function.spec, name, probe)
        memory_share = self._memory_shares.get_share(probe)
        request = function.build_request(probe.inputs, memory_share=memory_share)
        [reply], seconds = self.send(function.spec, [request], timeout, [probe])
        if reply.is_terminated and not self._is_provisional_reply(probe, reply):
            reply = self.limits.record_termination(name, probe, reply)
        return reply, seconds

    @contextmanager
    def _use_memory_shares(self, shares: MemoryShares) -> Iterator[None]:
        previous_shares, self._memory_shares = self._memory_shares, shares
        try:
            yield
        finally:
            self._memory_shares = previous_shares

    def _is_provisional_reply(self, probe: Probe, reply: CallReply) -> bool:
        return reply.is_out_of_memory and self._memory_shares.get_share(probe) < 1


class BoundFunction(NamedTuple):
    """One function of the submission, under one convention, in the role of `spec`."""

    spec: Function
    convention: Convention
    cache: CallCache

    @property
    def signature(self) -> Signature:
        return self.convention.signature

    @property
    def probe_set(self) -> ProbeSet:
        return self.cache.probe_set

    def with_convention(self, convention: Convention) -> BoundFunction:
        return BoundFunction(self.spec, convention, self.cache)

    def with_new_budget(self) -> BoundFunction:
        """Return a copy with an empty cache and its full time budget, for calls after grading."""
        cache = CallCache(self.cache.session, self.probe_set, self.cache.limits.timeout)
        return BoundFunction(self.spec, self.convention, cache)

    def call(self, probe: Probe) -> CallResult:
        return self.cache.call(self, probe)

    def call_uncached(self, inputs: Inputs, expected: Outputs) -> CallResult:
        """Call on any `inputs`. `expected` gives the names and shapes of the outputs to parse."""
        reply = self._send(self.build_request(inputs))
        actual = {} if reply.error else self.parse_outputs(inputs, reply.result, expected)
        return CallResult(Probe(inputs), actual, expected, reply)

    def call_repeatedly(self, points: Sequence[Inputs], timeout: float) -> CallReply:
        """Call on each of `points` in one request. The reply has `repeated_results`."""
        calls = [self.spec.adapter.build_call(self.convention, inputs) for inputs in points]
        columns = zip(*(call.arguments for call in calls), strict=True)
        varied_arguments = [
            (index, values) for index, values in enumerate(columns) if _has_differences(values)
        ]
        request = self.build_request(
            points[0], repeat_count=len(points), varied_arguments=varied_arguments
        )
        return self._send(request, timeout)

    def record_trace(self, probe: Probe, assumed_example_count: int = 0) -> Trace | None:
        """Trace a call on `probe`; None for a large probe, or too many values.

        With `assumed_example_count`, that constant in the code is replaced by the probe's count.
        """
        if probe.is_large:
            return None
        sizes = (assumed_example_count, probe.example_count) if assumed_example_count else ()
        reply = self._send(self.build_request(probe.inputs, is_traced=True, size_replacement=sizes))
        return None if sizes and reply.error else parse_trace(reply.trace_record)

    def prefetch_parts(self) -> None:
        """Prefetch the probes of every part that judges this function."""
        probes = self.probe_set.list_required_probes(self.spec)
        self.cache.prefetch((self, probe) for probe in probes)

    def build_request(self, inputs: Inputs, **options: Any) -> CallRequest:
        call = self.spec.adapter.build_call(self.convention, inputs)
        return CallRequest(self.signature.key, *call, **options)

    def build_result(self, probe: Probe, reply: CallReply, seconds: float) -> CallResult:
        expected = self.spec.get_expected(probe)
        if reply.error:
            return CallResult(probe, {}, expected, reply)
        actual = self.parse_outputs(probe.inputs, reply.result, expected)
        return CallResult(probe, actual, expected, reply, seconds)

    def parse_outputs(self, inputs: Inputs, result: Any, expected: Outputs) -> Outputs:
        return self.spec.adapter.parse_outputs(self.convention, inputs, result, expected)

    def _send(self, request: CallRequest, timeout: float | None = None) -> CallReply:
        [reply], _ = self.cache.send(self.spec, [request], timeout or self.cache.limits.timeout)
        return reply


def _has_differences(values: Sequence[Any]) -> bool:
    first = values[0]
    return any(
        value is not first and take_snapshot(value) != take_snapshot(first) for value in values
    )
