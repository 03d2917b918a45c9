"""The judge's connection to a submission in a confined worker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from grader.errors import GraderError
from grader.load.program import ErrorInfo, LoadRequest
from grader.sandbox.launcher import OCTAVE_MODULES, PYTHON_MODULES, Launcher
from grader.sandbox.limits import compute_memory_limits, require_memory_allowance
from grader.sandbox.policy import MB, Policy
from grader.sandbox.process import WorkerProcess, WorkerTerminatedError
from grader.worker.disk import require_disk_space
from grader.worker.protocol import (
    CallReply,
    CallRequest,
    LoadResult,
    parse_call_replies,
    parse_load_reply,
)
from grader.worker.sources import SourceTree
lazy from grader.load.octave.installation import find_octave

# Loading runs none of the submission, so a short --timeout must not cut off a large notebook.
LOAD_TIMEOUT_SECONDS = 30.0
FATAL_CODES = ("exited", "out-of-memory")
# Their GPU builds map gigabytes of code, so an import can exceed the limit on the address space.
LARGE_LIBRARIES = ("torch", "tensorflow", "keras", "jax", "cupy")


class WorkerSession:
    """Implements `Session`. It starts a new worker after each that dies, so a crash costs one call.

    The constructor returns while the worker is still loading; call `wait_until_loaded` next.
    """

    def __init__(
        self, launcher: Launcher, policy: Policy, sources: SourceTree, load_request: LoadRequest
    ) -> None:
        self._launcher, self._sources = launcher, sources
        self._policy, octave_executable = _adapt_to_language(policy, sources)
        self._is_octave = bool(octave_executable)
        self._load_message = {
            "entry": sources.entry,
            "content": sources.contents[sources.entry],
            "load_request": load_request,
            "octave_executable": octave_executable,
        }
        self.load_result = LoadResult()
        self.protections: tuple[str, ...] = ()
        self.spent_seconds = 0.0
        self._process: WorkerProcess | None = None
        self._earlier_output = ""
        self._send_error: WorkerTerminatedError | None = None  # raised again by `_receive`
        self._load_error: ErrorInfo | None = None  # of the latest restart
        self._requests: Sequence[CallRequest] = ()
        self._timeout = 0.0
        self._start_worker()

    @property
    def printed(self) -> str:
        """An excerpt from the first worker that printed anything."""
        return self._earlier_output or (self._process.output if self._process else "")

    def wait_until_loaded(self) -> None:
        self.load_result = self._receive_load_reply()

    def submit(self, requests: Sequence[CallRequest], timeout: float) -> None:
        self._requests, self._timeout, self.spent_seconds = requests, timeout, 0.0
        if not self._process:
            self._start_worker()
            self._load_error = self._receive_load_reply().error
        if not self._load_error:
            self._send(requests, timeout)

    def collect(self) -> list[CallReply]:
        if self._load_error:
            return [CallReply(error=self._load_error, is_terminated=True)]
        try:
            message = self._receive()
            replies = parse_call_replies(message, len(self._requests))
        except WorkerTerminatedError as error:
            error_info = _describe_termination(error, self._timeout)
            replies = [CallReply(error=error_info, is_terminated=True)]
        assert self._process
        self.spent_seconds = self._process.timer.spent_seconds
        if library := self._find_library_to_preload(replies):
            libraries = (*self._policy.large_libraries, library)
            self._policy = self._policy._replace(large_libraries=libraries)
            self.restart()
            self.submit(self._requests, self._timeout)
            return self.collect()
        for reply in replies:
            if reply.error:
                self._require_disk_space(reply.error.message, reply.error.is_explicit)
                if reply.error.code == "out-of-memory":
                    require_memory_allowance(self._policy)
            if reply.is_terminated or (reply.error and reply.error.code in FATAL_CODES):
                self.close()
                return [reply._replace(is_terminated=True)]
        return replies

    def restart(self) -> None:
        self.close()
        self._earlier_output = ""

    @contextmanager
    def isolate_calls(self) -> Iterator[None]:
        earlier_output = self.printed
        yield
        self.close()
        self._earlier_output = earlier_output

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._earlier_output = self.printed
            self._process = None

    def _start_worker(self) -> None:
        self._process, self._send_error = self._launcher.start(self._policy), None
        self._send(self._load_message, LOAD_TIMEOUT_SECONDS)

    def _receive_load_reply(self) -> LoadResult:
        """Answer the worker's queries until it sends its load reply. No learner's code has run."""
        handlers: dict[str, Callable[[Any], object]] = {
            "read": self._sources.read,
            "list_siblings": self._sources.list_siblings,
            "find_importers": self._sources.find_importers,
            "find_by_name": self._sources.find_by_name,
            "compute_memory_limits": self._compute_memory_limits,
        }
        try:
            while "query" in (message := self._receive()):
                self._send(handlers[message["query"]](message["argument"]))
        except WorkerTerminatedError as error:
            assert self._process
            self._require_disk_space(self._process.output)  # has the uncaught exception, if any
            self.close()
            if self._is_octave:  # OpenBLAS retries a failed allocation until the timeout.
                require_memory_allowance(self._policy)
            return LoadResult(error=_describe_termination(error, LOAD_TIMEOUT_SECONDS))
        assert self._process
        self.protections = self._process.protections
        if "grader_error" in message:
            raise GraderError(message["grader_error"])
        result = parse_load_reply(message)
        if result.error:
            self._require_disk_space(result.error.message)
            self.close()
        return result

    def _compute_memory_limits(self, pid: int) -> list[tuple[int, int]]:
        try:
            return compute_memory_limits(int(pid), self._policy.memory_mb * MB)
        except ImportError:  # Without the `resource` module, only the judge monitors the memory.
            return []
        except OSError as error:
            raise GraderError(f"The sandbox could not limit Octave's memory: {error}") from error

    def _find_library_to_preload(self, replies: Sequence[CallReply]) -> str | None:
        """Return a large library whose import failed, unless it has been preloaded already."""
        errors = (reply.error for reply in replies if reply.error)
        failed_modules = {error.module_name for error in errors if error.import_failure}
        for library in LARGE_LIBRARIES:
            if library in failed_modules and library not in self._policy.large_libraries:
                return library
        return None

    def _require_disk_space(self, failure_text: str, is_explicit: bool = False) -> None:
        assert self._process
        require_disk_space(
            self._process.scratch_directory, failure_text, self._is_octave, is_explicit
        )

    def _send(self, message: object, timeout: float | None = None) -> None:
        """A `timeout` restarts the timer. Without one, `message` belongs to the current request."""
        assert self._process
        if timeout is not None:
            self._process.timer.start(timeout)
        try:
            self._process.send(message)
        except WorkerTerminatedError as error:
            self._send_error = error

    def _receive(self) -> Any:
        assert self._process
        if self._send_error:
            raise self._send_error
        return self._process.receive()


def _adapt_to_language(policy: Policy, sources: SourceTree) -> tuple[Policy, str | None]:
    """Return `policy` with what the submission's language needs, and the Octave to start."""
    if sources.entry.lower().endswith(".m"):
        octave = find_octave()
        policy = policy._replace(
            readable=octave.readable,
            environment=octave.environment,
            starts_program=True,
            imports=OCTAVE_MODULES,
        )
        return policy, octave.executable
    return policy._replace(imports=PYTHON_MODULES), None


def _describe_termination(error: WorkerTerminatedError, timeout: float) -> ErrorInfo:
    if error.code == "timeout":
        return ErrorInfo(
            "timeout", f"It was still running after {timeout:.3g} s, and was stopped.", []
        )
    return ErrorInfo(error.code, str(error), [])
