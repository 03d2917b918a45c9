"""The judge's side of the spawn backend: starting workers, talking to them and monitoring them.

Whatever is not needed to spawn the first worker is imported lazily, so that it starts early.
"""

import contextlib
import functools
import io
import subprocess
import tempfile
import threading
from collections.abc import Callable
from typing import cast

lazy import psutil

from grader.sandbox import cleanup, interpreter
from grader.sandbox.scratch import ScratchDirectory, kill_and_wait, spawn_detached_process
lazy from grader.sandbox import limits, wire
lazy from grader.sandbox.excerpt import OutputExcerpt
lazy from grader.sandbox.policy import MB, Policy
lazy from grader.sandbox.process import ExitInfo, TimeoutCheck, create_startup_check

_READ_BYTES = 2**16
_EXIT_TIMEOUT_SECONDS = 1.0  # for a worker that closed its pipes to exit, and its output to arrive
_OUTPUT_DELAY_SECONDS = 0.02  # for output that was printed before the last reply to arrive
_IDLE_WORKER_MB = 64  # resident memory of a worker that has only imported NumPy


class SpawnBackend:
    """Starts each worker as a new interpreter, and one cleanup process that outlives the judge."""

    def __init__(self, serve: str, preload: tuple[str, ...]) -> None:
        self._worker_argv = interpreter.build_command("grader.sandbox.spawn.worker", serve, preload)
        self._root = ScratchDirectory("grader-")
        self._transports: dict[int, PipeTransport] = {}  # by the worker's pid
        # The first worker starts now, so that it imports NumPy while the judge does.
        self._idle_workers = [self._spawn_worker()]

    def start_worker(self, policy: Policy) -> PipeTransport:
        scratch_directory = tempfile.mkdtemp(dir=self._root.path)
        worker = self._idle_workers.pop() if self._idle_workers else self._spawn_worker()
        transport = PipeTransport(worker, policy, scratch_directory, self._unregister_worker)
        self._transports[worker.pid] = transport
        return transport

    def close(self) -> None:
        for transport in list(self._transports.values()):
            transport.terminate()
        while self._idle_workers:
            kill_and_wait(self._idle_workers.pop())
        self._root.close()

    def _spawn_worker(self) -> subprocess.Popen[bytes]:
        worker = spawn_detached_process(self._worker_argv, self._root.path, subprocess.PIPE)
        self._root.notify_cleanup_process(worker.pid)
        return worker

    def _unregister_worker(self, pid: int) -> None:
        del self._transports[pid]
        self._root.notify_cleanup_process(-pid)


class PipeTransport:
    """A `process.Transport` over pipes. Windows cannot poll pipes, so threads do the I/O."""

    capacity_bytes = 0

    def __init__(
        self,
        worker: subprocess.Popen[bytes],
        policy: Policy,
        scratch_directory: str,
        on_exit: Callable[[int], None],
    ) -> None:
        self._worker = worker
        self._scratch_directory = scratch_directory
        self._on_exit = on_exit
        self._request_pipe = cast(io.FileIO, worker.stdin)
        self._reply_pipe = cast(io.FileIO, worker.stdout)
        self._output_pipe = cast(io.FileIO, worker.stderr)
        self._excerpt = OutputExcerpt()
        self._has_reached_eof = False
        self._exit_info: ExitInfo | None = None
        self.protections = ("time", "environment", *(["memory"] if _has_psutil() else []))
        self._output_thread = _start_thread(self._drain_output)
        self._monitor = _WorkerMonitor(worker.pid, policy, scratch_directory)
        # If the worker has already died, `WorkerProcess` reports that when it waits for start-up.
        with contextlib.suppress(EOFError, TimeoutError):
            for chunk in self.encode([scratch_directory, policy._asdict()]):
                self.write(chunk, create_startup_check())

    def encode(self, message: object) -> list[memoryview]:
        return wire.encode(message, wire.REQUEST)

    def write(self, chunk: memoryview, check_timeout: TimeoutCheck) -> None:
        self._transfer_buffer(self._request_pipe.write, chunk, check_timeout)

    def fill_buffer(self, buffer: memoryview, check_timeout: TimeoutCheck) -> None:
        self._transfer_buffer(self._reply_pipe.readinto, buffer, check_timeout)

    def read_output(self) -> str:
        self._output_thread.join(_OUTPUT_DELAY_SECONDS)
        return str(self._excerpt)

    def terminate(self) -> ExitInfo:
        if self._exit_info is None:
            if self._has_reached_eof:  # Killing a worker that is exiting would lose its status.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._worker.wait(_EXIT_TIMEOUT_SECONDS)
            was_running = self._worker.poll() is None
            self._monitor.kill_worker()
            self._exit_info = ExitInfo(self._worker.wait(), self._monitor.violation, was_running)
            self._on_exit(self._worker.pid)
            self._output_thread.join(_EXIT_TIMEOUT_SECONDS)
            self._request_pipe.close()
            self._reply_pipe.close()
            cleanup.remove_directory_with_retries(self._scratch_directory)
        return self._exit_info

    def _transfer_buffer(
        self,
        read_or_write: Callable[[memoryview], int | None],
        buffer: memoryview,
        check_timeout: TimeoutCheck,
    ) -> None:
        """Call the blocking `read_or_write` in a thread until all of `buffer` is transferred."""

        def transfer_remaining_bytes() -> None:
            nonlocal buffer
            with contextlib.suppress(OSError, ValueError):  # a broken or a closed pipe
                while buffer and (byte_count := read_or_write(buffer)):
                    buffer = buffer[byte_count:]

        thread = _start_thread(transfer_remaining_bytes)
        while thread.is_alive():
            check_timeout()
            thread.join(limits.CHECK_INTERVAL_SECONDS)  # On Windows, Ctrl-C cannot interrupt join.
        if buffer:
            self._has_reached_eof = True
            raise EOFError

    def _drain_output(self) -> None:
        with self._output_pipe:
            while data := self._output_pipe.read(_READ_BYTES):
                self._excerpt.add(data)


class _WorkerMonitor:
    """A thread that kills a worker when it exceeds the limit on memory, threads or disk."""

    def __init__(self, pid: int, policy: Policy, scratch_directory: str) -> None:
        self.violation: limits.LimitViolation | None = None
        self._pid = pid
        self._policy = policy
        self._scratch_directory = scratch_directory
        self._process_tree: list[psutil.Process] = []
        self._kill_requested = threading.Event()
        self._thread = _start_thread(self._monitor_worker)

    def kill_worker(self) -> None:
        """Kill the worker and the descendants that the last check saw, and stop monitoring."""
        self._kill_requested.set()
        self._thread.join()

    def _monitor_worker(self) -> None:
        while not self.violation and not self._kill_requested.wait(limits.CHECK_INTERVAL_SECONDS):
            self.violation = self._check_processes() or limits.check_scratch_directory(
                self._scratch_directory
            )
        cleanup.kill_worker(self._pid)
        for process in self._process_tree:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def _check_processes(self) -> limits.LimitViolation | None:
        if not _has_psutil():
            return None
        with contextlib.suppress(psutil.Error):
            worker = psutil.Process(self._pid)
            self._process_tree = [worker, *worker.children(recursive=True)]
        resident_bytes = thread_count = 0
        for process in self._process_tree:
            with contextlib.suppress(psutil.Error):
                resident_bytes += process.memory_info().rss
                thread_count += process.num_threads()
        if resident_bytes > (_IDLE_WORKER_MB + self._policy.memory_mb) * MB:
            return limits.build_memory_violation(self._policy)
        return limits.THREAD_LIMIT_EXCEEDED if thread_count > limits.MAX_THREADS else None


@functools.cache
def _has_psutil() -> bool:
    """Return False on a Linux that lacks psutil, which is a dependency only on other systems."""
    try:
        return bool(psutil)  # resolves the lazy import
    except ImportError:
        return False


def _start_thread(function: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread
