"""The time limit of a request to a worker, which does not depend on the load on the machine."""

import time
from collections.abc import Callable

from grader.errors import GraderError
from grader.sandbox import usage
from grader.sandbox.limits import CHECK_INTERVAL_SECONDS

# Code that sleeps or blocks uses no CPU time. It may do so for this many times the timeout.
BLOCKED_TIMEOUT_FACTOR = 3
# The wall-clock limit of a worker that is runnable: it may get as little as 1/30 of a CPU.
STARVED_TIMEOUT_FACTOR, MIN_STARVED_SECONDS = 30, 120.0


class WorkerTimer:
    """Counts a worker's CPU time, and a share of the time for which it is blocked.

    Time in the run queue does not count. Until `attach` is called, only the wall clock runs.
    """

    def __init__(self, on_wait: Callable[[], None] | None = None) -> None:
        self._on_wait = on_wait
        self._worker_pid: int | None = None
        self._cpu_seconds_by_pid: dict[int, float] = {}  # keeps the processes that have exited
        self.start(0.0)

    def attach(self, worker_pid: int) -> None:
        """Measure `worker_pid` from now on, so that its start-up does not count."""
        self._worker_pid = worker_pid
        self.start(self._timeout)

    def start(self, timeout: float) -> None:
        self._timeout = timeout
        self._start_time = self._sample_time = time.monotonic()
        self._start_cpu_seconds = self._cpu_seconds = self._read_cpu_seconds()
        self._blocked_seconds = 0.0

    @property
    def spent_seconds(self) -> float:
        """The time that counts against the timeout, as of the latest check."""
        cpu_seconds = self._cpu_seconds - self._start_cpu_seconds
        return cpu_seconds + self._blocked_seconds / BLOCKED_TIMEOUT_FACTOR

    def check_while_waiting(self) -> None:
        """Raise TimeoutError after the timeout, or GraderError if the worker is being starved."""
        now = time.monotonic()
        if now - self._sample_time < CHECK_INTERVAL_SECONDS:
            return
        if self._on_wait:
            self._on_wait()
        # After a longer gap the judge was not running, and nothing is known about the worker.
        interval = min(now - self._sample_time, 2 * CHECK_INTERVAL_SECONDS)
        self._sample_time, previous_cpu_seconds = now, self._cpu_seconds
        self.check_spent_seconds()
        if self._worker_pid and not usage.is_runnable(self._worker_pid):
            self._blocked_seconds += max(0, interval - (self._cpu_seconds - previous_cpu_seconds))
        elapsed_seconds = now - self._start_time
        if elapsed_seconds > max(STARVED_TIMEOUT_FACTOR * self._timeout, MIN_STARVED_SECONDS):
            raise GraderError(
                f"The machine is overloaded: the code got {self.spent_seconds:.1f} s of CPU time in"
                f" {elapsed_seconds:.0f} s, so there is no mark. Grade it again under less load."
            )

    def check_spent_seconds(self) -> None:
        """Update `spent_seconds`, and raise TimeoutError if it exceeds the timeout."""
        self._cpu_seconds = self._read_cpu_seconds()
        if self.spent_seconds > self._timeout:
            raise TimeoutError

    def _read_cpu_seconds(self) -> float:
        if self._worker_pid:
            self._cpu_seconds_by_pid |= usage.read_cpu_seconds(self._worker_pid)
        return sum(self._cpu_seconds_by_pid.values())
