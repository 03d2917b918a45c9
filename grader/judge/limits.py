"""The time and memory limits for calls, and what a terminated worker implies for later calls.

All times are the submission's CPU time, as `grader.sandbox.timer.WorkerTimer` counts it.
"""

from collections import defaultdict
from typing import NamedTuple

from grader.load.program import ErrorInfo
from grader.spec import Function, Probe
from grader.worker.protocol import CallReply

BUDGET_IN_TIMEOUTS = 4  # all calls of one function together may take this many times --timeout
# For prefetched calls, and for calls of a size at which the function has already been terminated.
SHORT_TIMEOUT_SECONDS = 2.0
# A wrong convention can broadcast a probe into gigabytes, so up to this many conventions may
# run out of memory before the function itself is held responsible.
MAX_OOM_RETRIES = 4
# A function with a `timeout_mistake` takes milliseconds if it is correct, so it gets this share of
# --timeout, but at least enough for its imports.
LOOP_TIMEOUT_SHARE, MIN_LOOP_TIMEOUT_SECONDS = 0.1, 4.0


class MemoryShares(NamedTuple):
    """The shares of the worker's memory limit that a call gets, by the size of its probe."""

    large: float
    small: float

    def get_share(self, probe: Probe) -> float:
        return self.large if probe.is_large else self.small


FULL_MEMORY = MemoryShares(large=1.0, small=1.0)
# While conventions are tried. With 2 GB, a 5000×5000×10 broadcast then fails at once.
SEARCH_MEMORY = FULL_MEMORY._replace(large=0.4)
# While they are tried on a fallback probe, where a loop over a flat vector of weights can take
# seconds to fill 2 GB. The worker always allows `sandbox.limits.MIN_HEADROOM_BYTES`.
FALLBACK_MEMORY = SEARCH_MEMORY._replace(small=0.0)


class CallLimits:
    """The state is kept by `name`, the submission's name for a function."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.short_timeout = min(SHORT_TIMEOUT_SECONDS, timeout / BUDGET_IN_TIMEOUTS)
        self._spent_seconds: defaultdict[Function, float] = defaultdict(float)
        self._first_termination_by_size: dict[tuple[str, int], CallReply] = {}
        self._termination_by_probe: dict[tuple[str, Probe], CallReply] = {}
        self._oom_count = 0
        self._names_without_large_probes: set[str] = set()

    @property
    def has_terminations(self) -> bool:
        return bool(self._first_termination_by_size)

    def copy_terminations(self, other: CallLimits) -> None:
        self._first_termination_by_size |= other._first_termination_by_size
        self._termination_by_probe |= other._termination_by_probe

    def get_timeout(self, function: Function, name: str, probe: Probe) -> float:
        if (name, probe.size) in self._first_termination_by_size:
            return self.short_timeout
        if function.timeout_mistake:
            loop_timeout = max(LOOP_TIMEOUT_SHARE * self.timeout, MIN_LOOP_TIMEOUT_SECONDS)
            return min(self.timeout, loop_timeout)
        return self.timeout

    def get_remaining_seconds(self, function: Function) -> float:
        return BUDGET_IN_TIMEOUTS * self.timeout - self._spent_seconds[function]

    def add_spent_seconds(self, function: Function, seconds: float) -> None:
        self._spent_seconds[function] += seconds

    def build_budget_reply(self) -> CallReply:
        message = f"Its calls took over {BUDGET_IN_TIMEOUTS * self.timeout:g} s in all."
        return CallReply(error=ErrorInfo("timeout", message, []), is_terminated=True)

    def skip_large_probes(self, name: str) -> None:
        self._names_without_large_probes.add(name)

    def is_skipped(self, name: str, probe: Probe) -> bool:
        return name in self._names_without_large_probes and probe.is_large

    def find_termination(self, name: str, probe: Probe) -> CallReply | None:
        """Return an earlier termination on `probe`, which any other convention would repeat."""
        if self.is_skipped(name, probe):
            message = "Its numerical gradient would take too long at this size."
            return CallReply(error=ErrorInfo("timeout", message, []), is_terminated=True)
        return self._termination_by_probe.get((name, probe))

    def record_termination(self, name: str, probe: Probe, reply: CallReply) -> CallReply:
        """Return the reply to report for the terminated call."""
        assert reply.error
        if self._consume_oom_retry(reply.error):
            return reply
        first_reply = self._first_termination_by_size.setdefault((name, probe.size), reply)
        # This call had only the short timeout, so report the first termination's error instead.
        if reply.error.code == "timeout":
            reply = first_reply
        self._termination_by_probe[name, probe] = reply
        return reply

    def _consume_oom_retry(self, error: ErrorInfo) -> bool:
        if self.has_terminations or error.code != "out-of-memory":
            return False
        self._oom_count += 1
        return self._oom_count <= MAX_OOM_RETRIES
