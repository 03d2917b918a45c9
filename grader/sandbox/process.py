"""The judge's handle on one worker: it sends and receives messages, and explains a termination."""

import signal
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

from grader.errors import GraderError
from grader.sandbox import wire
from grader.sandbox.limits import (
    OUT_OF_MEMORY_STATUS,
    LimitViolation,
    build_memory_violation,
    is_external_kill,
)
from grader.sandbox.policy import Policy
from grader.sandbox.timer import WorkerTimer

# In report order. "user" is a separate unprivileged uid, used if Landlock or seccomp is missing.
PROTECTIONS = ("time", "memory", "processes", "files", "network", "environment", "user")
STARTUP_TIMEOUT_SECONDS = 120  # enough to import NumPy from a network disk under a virus scanner
_WRITE_OVERHEAD_BYTES = 1024  # what the kernel charges to a socket's buffer for each write
_SIGNAL_NAMES = {member.value: member.name for member in signal.Signals}

type TimeoutCheck = Callable[[], None]  # raises TimeoutError to end a wait


class WorkerTerminatedError(Exception):
    """The worker exited or was killed. `code` is a finding code; the text is for the learner."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class ExitInfo(NamedTuple):
    status: int | None  # negative for a signal; None if unknown, as when the fork server has died
    violation: LimitViolation | None = None
    was_running: bool = False  # when the grader killed it, so that a SIGKILL is the grader's own
    server_stderr: str = ""  # of a fork server that has died


class Transport(Protocol):
    """A backend's connection to one worker.

    `write` and `fill_buffer` raise EOFError if the worker has closed the connection. While they
    wait, they call `check_timeout` at least every `limits.CHECK_INTERVAL_SECONDS`.
    """

    capacity_bytes: int  # how much can be written before the worker reads
    protections: tuple[str, ...]  # those that are enforced from outside the worker

    def encode(self, message: object) -> list[memoryview]: ...

    def write(self, chunk: memoryview, check_timeout: TimeoutCheck) -> None: ...

    def fill_buffer(self, buffer: memoryview, check_timeout: TimeoutCheck) -> None: ...

    def read_output(self) -> str: ...

    def terminate(self) -> ExitInfo:
        """Kill the worker if it is running, and remove its scratch directory."""


class Backend(Protocol):
    def start_worker(self, policy: Policy) -> Transport: ...

    def close(self) -> None: ...


class WorkerProcess:
    """A running worker. Every `send` and `receive` counts against the latest `timer.start`."""

    def __init__(
        self, transport: Transport, policy: Policy, on_wait: Callable[[], None] | None = None
    ) -> None:
        self.timer = WorkerTimer(on_wait)
        self.scratch_directory = ""  # known once the worker has started
        self._transport = transport
        self._policy = policy
        self._protections: tuple[str, ...] | None = None
        self._sent_bytes = 0
        self._exit_info: ExitInfo | None = None
        # The code and message, not the exception, whose traceback would keep frames alive.
        self._termination_reason: tuple[str, str] | None = None

    @property
    def output(self) -> str:
        """An excerpt of what the worker has printed."""
        return self._transport.read_output()

    @property
    def protections(self) -> tuple[str, ...]:
        """The active protections, which the worker reports before it runs any learner's code."""
        return self._wait_for_startup()

    def send(self, message: object) -> None:
        self._check_running()
        try:
            chunks = self._transport.encode(message)
        except wire.MessageTooLargeError as error:
            raise self._record_failure("too-large", f"The input is too large: {error}.") from None
        self._sent_bytes += sum(len(chunk) + _WRITE_OVERHEAD_BYTES for chunk in chunks)
        if self._sent_bytes > self._transport.capacity_bytes:
            self._wait_for_startup()  # Otherwise the write could time out during start-up.
        try:
            for chunk in chunks:
                self._transport.write(chunk, self.timer.check_while_waiting)
        except (TimeoutError, EOFError) as error:
            self._wait_for_startup()  # raises GraderError if the worker never started
            raise self._record_failure(*self._classify_failure(error)) from None

    def receive(self) -> Any:
        self._check_running()
        self._wait_for_startup()
        try:
            message = self._read_message(self.timer.check_while_waiting)
            # Otherwise a slow call would pass whenever the judge is too late to stop it.
            self.timer.check_spent_seconds()
        except (TimeoutError, EOFError, wire.MessageTooLargeError, wire.DecodeError) as error:
            raise self._record_failure(*self._classify_failure(error)) from None
        return message

    def close(self) -> None:
        self._terminate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _read_message(self, check_timeout: TimeoutCheck) -> Any:
        return wire.decode(
            lambda buffer: self._transport.fill_buffer(buffer, check_timeout), wire.REPLY
        )

    def _wait_for_startup(self) -> tuple[str, ...]:
        """Return the active protections. See `lifecycle.start_serving`."""
        if self._protections is None:
            self._check_running()
            try:
                message = self._read_message(create_startup_check())
            except TimeoutError, EOFError, wire.DecodeError:
                cause = self._describe_startup_failure()
                raise GraderError(f"The sandbox could not start: {cause}") from None
            pid, self.scratch_directory, worker_protections = message
            active_protections = {*self._transport.protections, *worker_protections}
            self._protections = tuple(name for name in PROTECTIONS if name in active_protections)
            self.timer.attach(pid)
        return self._protections

    def _describe_startup_failure(self) -> str:
        exit_info = self._terminate()
        lines = (self.output.strip() or exit_info.server_stderr.strip()).splitlines()
        return lines[-1] if lines else f"its process {_format_exit_status(exit_info.status)}"

    def _check_running(self) -> None:
        if self._termination_reason:
            raise WorkerTerminatedError(*self._termination_reason)
        if self._exit_info:
            raise GraderError("The sandbox is closed.")

    def _classify_failure(self, error: Exception) -> tuple[str, str]:
        """Terminate the worker, and return the finding code and message for a transport `error`."""
        status, violation, was_running, _ = self._terminate()
        if violation:
            return violation
        if status is None:  # A worker is killed when its fork server dies.
            raise GraderError("The sandbox's fork server was killed, so there is no mark.")
        if is_external_kill(status) and not was_running:
            raise GraderError(
                f"The code's process {_format_exit_status(status)}, which the grader did not send,"
                " so there is no mark. If the machine ran out of memory, free some, or lower"
                f" --memory from {self._policy.memory_mb}."
            )
        if isinstance(error, TimeoutError):
            return "timeout", "The code did not finish within the time limit."
        if isinstance(error, wire.MessageTooLargeError):
            return "too-large", f"The result is too large: {error}."
        if isinstance(error, wire.DecodeError):
            return "exited", "The code wrote to the grader's channel, and was stopped."
        if status == OUT_OF_MEMORY_STATUS:
            return build_memory_violation(self._policy)
        return "exited", f"The process {_format_exit_status(status)} before it gave an answer."

    def _record_failure(self, code: str, message: str) -> WorkerTerminatedError:
        """Terminate the worker, and return the error that this and every later call raises."""
        self._terminate()
        self._termination_reason = code, message
        return WorkerTerminatedError(code, message)

    def _terminate(self) -> ExitInfo:
        if self._exit_info is None:
            self._exit_info = ExitInfo(None)  # remains if Ctrl-C interrupts the next line
            self._exit_info = self._transport.terminate()
        return self._exit_info


def create_startup_check() -> TimeoutCheck:
    """Return a check of the wall clock, for waits during which no learner's code runs."""
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS

    def check_deadline() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    return check_deadline


def _format_exit_status(status: int | None) -> str:
    if status is None:
        return "was lost"
    if status < 0:
        signal_name = _SIGNAL_NAMES.get(-status, f"signal {-status}")
        return f"was killed by {signal_name}"
    return f"ended with exit status {status}"
