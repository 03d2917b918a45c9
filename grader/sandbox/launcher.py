"""The judge's entry point to the sandbox.

Creating a `Launcher` imports as little as possible, so that the first child process is already
importing NumPy while the judge does.
"""

import os
import sys
lazy from collections.abc import Callable, Sequence
lazy from typing import Self

from grader.errors import GraderError
lazy from grader.sandbox.policy import Policy
lazy from grader.sandbox.process import Backend, WorkerProcess
lazy from grader.sandbox.spawn.backend import SpawnBackend

if sys.platform == "linux":
    lazy from grader.sandbox.linux.backend import ForkBackend

__all__ = ["OCTAVE_MODULES", "PYTHON_MODULES", "Launcher", "Policy"]

# What the default `serve` imports lazily for each language, so that it must be preloaded.
PYTHON_MODULES = ("grader.load.python.submission", "grader.trace.python_backend")
OCTAVE_MODULES = ("grader.trace.octave.backend",)


class Launcher:
    """Starts workers. It is not thread-safe.

    `serve` ("module:function") is called in each worker with its `lifecycle.Channel`.
    `preload` names modules to import first; they load in another process, without blocking the
    caller. Every module of `grader` that a worker uses must be imported eagerly by `serve`,
    `preload` or `Policy.imports`.
    `warm_up` ("module:function") is called once in the fork server, if there is one, so that
    workers inherit the caches that it fills. That server also imports the slow libraries that
    earlier workers have used.
    `on_wait` is called periodically while a request takes long. It may raise to cancel the request.
    """

    def __init__(
        self,
        serve: str = "grader.worker.serve:serve",
        preload: Sequence[str] = ("numpy", *PYTHON_MODULES),
        warm_up: str = "",
        on_wait: Callable[[], None] | None = None,
    ) -> None:
        self._on_wait = on_wait
        try:
            self._backend = _create_backend(serve, tuple(preload), warm_up)
        except OSError as error:
            raise GraderError(f"The sandbox could not start: {error}") from error

    def start(self, policy: Policy) -> WorkerProcess:
        """Start a new worker, and return without waiting until it is ready."""
        policy = policy._replace(
            readable=tuple(map(os.path.realpath, policy.readable)),
            hidden=tuple(map(os.path.realpath, policy.hidden)),
            environment=dict(policy.environment),
        )
        try:
            return WorkerProcess(self._backend.start_worker(policy), policy, self._on_wait)
        except OSError as error:
            raise GraderError(f"The sandbox could not start: {error}") from error

    def close(self) -> None:
        """Kill every worker and remove every scratch directory."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()


def _create_backend(serve: str, preload: tuple[str, ...], warm_up: str) -> Backend:
    if sys.platform == "linux" and _has_fork_and_resource():
        return ForkBackend(serve, preload, warm_up)
    return SpawnBackend(serve, preload)


def _has_fork_and_resource() -> bool:
    try:
        import resource  # noqa: F401
    except ImportError:
        return False
    return hasattr(os, "fork")
