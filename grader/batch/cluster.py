"""Running jobs on a Dask cluster, whose workers share no file system with this machine."""

import logging
import math
import pickle
import time
import warnings
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import distributed

from grader.batch.batch_worker import Job, UnsupportedHostError
from grader.batch.cluster_plugin import Reply, build_plugin, build_remote_function
from grader.batch.config import BatchConfig
from grader.batch.environment import Environment
from grader.batch.pool import JOBS_PER_PROCESS
from grader.batch.result import JobOutput
from grader.errors import GraderError

MAX_SECONDS_WITHOUT_WORKERS = 60  # long enough for a cluster to replace its workers
THREAD_POLL_INTERVAL_SECONDS = 1


class ClusterPool:
    """A `Pool` on the Dask scheduler at `address`.

    A rerun has the same `batch_id`, so its plugin replaces the one that a killed run left behind.
    """

    def __init__(self, config: BatchConfig, address: str, batch_id: str) -> None:
        self._address = address
        self._batch_key = f"backprop-grader-{batch_id}"
        # Dask's log would repeat failures that are reported as a GraderError or in a result.
        logging.disable(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Sending large graph")
        client_class: Any = distributed.Client  # its methods have no type annotations
        try:
            self._client = client_class(address, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise GraderError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            self._client.register_plugin(
                build_plugin(self._batch_key, config.version, pickle.dumps(config))
            )
        except Exception as error:  # Dask re-raises any exception from the scheduler or a worker
            self.close()
            raise GraderError(
                f"The cluster at {address} cannot grade. It needs this machine's versions of "
                f"Python and Dask. The error was: {error}"
            ) from error
        self._call_method = build_remote_function(self._batch_key)
        self._executor = self._client.get_executor(pure=False)
        self._thread_count = 0
        self._last_poll_time = -math.inf
        self._last_worker_time = time.monotonic()  # when the cluster last had a worker

    def list_environments(self) -> Collection[Environment]:
        """Wait for a worker if there is none yet."""
        deadline = time.monotonic() + MAX_SECONDS_WITHOUT_WORKERS
        while True:
            self.get_capacity()
            try:
                results = self._client.run(
                    self._call_method, "get_environment", pickle.dumps(()), on_error="return"
                ).values()
            except OSError as error:
                raise self._build_error("has disconnected") from error
            # A worker that is just joining or leaving raises.
            if replies := [result for result in results if not isinstance(result, Exception)]:
                return set(map(_unpack_reply, replies))
            if results and time.monotonic() > deadline:
                raise self._build_error(f"has only workers that fail with {next(iter(results))!r}")
            time.sleep(THREAD_POLL_INTERVAL_SECONDS)

    def get_capacity(self) -> int:
        now = time.monotonic()
        if now - self._last_poll_time > THREAD_POLL_INTERVAL_SECONDS:
            self._thread_count = self._count_threads()
            self._last_poll_time = now
            if self._thread_count:
                self._last_worker_time = now
        if now - self._last_worker_time > MAX_SECONDS_WITHOUT_WORKERS:
            raise self._build_error(f"has had no worker for {MAX_SECONDS_WITHOUT_WORKERS} s")
        # Twice the capacity of a local pool, to hide the latency of the scheduler.
        return 2 * JOBS_PER_PROCESS * max(self._thread_count, 1)

    def submit_job(self, job: Job) -> Future[JobOutput]:
        try:
            reply_future = self._executor.submit(self._call_method, "run_job", pickle.dumps((job,)))
        except Exception as error:  # Dask raises several types for a closed connection
            raise self._build_error("has disconnected") from error
        future: Future[JobOutput] = Future()
        reply_future.add_done_callback(partial(_forward_reply, future))
        return future

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError, KeyError):
                self._client.unregister_worker_plugin(self._batch_key)
        self._client.close()

    def _count_threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:
            raise self._build_error("has disconnected") from error

    def _build_error(self, problem: str) -> GraderError:
        return GraderError(
            f"The scheduler at {self._address} {problem}. "
            "The finished results are saved; run the same command to resume."
        )


def _forward_reply(future: Future[JobOutput], reply_future: Future[Reply]) -> None:
    try:
        future.set_result(_unpack_reply(reply_future.result()))
    except Exception as error:
        future.set_exception(error)


def _unpack_reply(reply: Reply) -> Any:
    error_message, pickled_value = reply
    if pickled_value is None:
        raise UnsupportedHostError(error_message)
    return pickle.loads(pickled_value)
