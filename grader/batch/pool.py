"""The interface for running jobs, and its implementation with processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Collection
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing.connection import wait
from typing import Protocol

from grader.batch.batch_worker import BatchWorker, Job, describe_os_error
from grader.batch.config import BatchConfig
from grader.batch.environment import Environment, inspect_environment
from grader.batch.result import JobOutput, build_fault_output
from grader.errors import GraderError

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

# One running and one queued, so that no process is idle and few bundles are in memory.
JOBS_PER_PROCESS = 2
_MAX_WINDOWS_PROCESSES = 61  # ProcessPoolExecutor's limit

_worker: BatchWorker | None = None  # of a pool process
_startup_error = ""  # why it has none


class Pool(Protocol):
    def list_environments(self) -> Collection[Environment]:
        """Return the environments of the machines that would grade a job now."""

    def get_capacity(self) -> int:
        """Return how many jobs to keep pending. Raise GraderError if no job can finish."""

    def submit_job(self, job: Job) -> Future[JobOutput]: ...

    def close(self) -> None: ...


class LocalPool:
    """Starts its processes for the first job, and restarts them if one dies."""

    def __init__(self, config: BatchConfig, process_count: int) -> None:
        if sys.platform == "win32":
            process_count = min(process_count, _MAX_WINDOWS_PROCESSES)
        self._config = config
        self._environment = inspect_environment(config.options.sandbox)
        self._process_count = process_count
        self._executor: ProcessPoolExecutor | None = None
        self._pending: set[Future[JobOutput]] = set()

    def list_environments(self) -> Collection[Environment]:
        return [self._environment]

    def get_capacity(self) -> int:
        return JOBS_PER_PROCESS * self._process_count

    def submit_job(self, job: Job) -> Future[JobOutput]:
        try:
            future = (self._executor or self._start_executor()).submit(_run_job, job)
        except BrokenExecutor:
            self.close()
            future = self._start_executor().submit(_run_job, job)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    def close(self) -> None:
        if self._executor:
            is_idle = not self._pending
            self._stop_sender.send(None)
            # If a process exits while it sends a result, the executor waits for the rest forever.
            self._executor.shutdown(wait=is_idle)
            for process in multiprocessing.active_children():
                process.join()
            self._executor = None

    def _start_executor(self) -> ProcessPoolExecutor:
        # A forked process inherits NumPy and the loaded data. It never runs a submission itself.
        can_fork = sys.platform == "linux" and hasattr(os, "fork")
        context = multiprocessing.get_context("fork" if can_fork else "spawn")
        # A spawned process would import the standard library's modules from the current directory
        # first, where a student may have left a random.py.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._stop_receiver, self._stop_sender = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            self._process_count,
            context,
            initializer=_initialize_process,
            initargs=(self._config, self._environment, self._stop_receiver, self._stop_sender),
        )
        return self._executor


def _run_job(job: Job) -> JobOutput:
    return _worker.run_job(job) if _worker else build_fault_output(_startup_error)


def _initialize_process(
    config: BatchConfig,
    environment: Environment,
    stop_receiver: Connection,
    stop_sender: Connection,
) -> None:
    """Create the process's BatchWorker, and close it on a stop message or the parent's death.

    No process reads the stop message, so one message stops all of them.
    """
    global _worker, _startup_error
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and closes the pool
    signal.signal(signal.SIGTERM, lambda *_: stop_sender.send(None))
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: stop_sender.send(None))
    try:
        _worker = BatchWorker(config, environment)
    except OSError as error:  # The executor would print a traceback, and report a lost process.
        _startup_error = describe_os_error(error)
    except GraderError as error:
        _startup_error = str(error)
    parent = multiprocessing.parent_process()
    assert parent

    def exit_when_stopped() -> None:
        wait([stop_receiver, parent.sentinel])
        try:
            if _worker:
                _worker.close()
        finally:
            os._exit(0)

    threading.Thread(target=exit_when_stopped).start()
