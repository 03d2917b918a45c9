"""The code that a Dask worker runs for a batch.

It is defined inside functions so that it is pickled by value, and its arguments are pickled
separately. A worker that lacks this version of the grader can then load it and say so. An
ordinary plugin would crash such a worker as it joins, and the batch would never learn why.
So the inner code may use no name that this package defines, not even in an annotation.
"""

import pickle
from collections.abc import Callable
from importlib import import_module
from typing import Any

import distributed

# A worker's answer: its error message and None, or "" and the pickled value.
type Reply = tuple[str, bytes | None]


def build_plugin(batch_key: str, version: str, pickled_config: bytes) -> distributed.WorkerPlugin:
    """Return a plugin that creates a BatchWorker on every worker, also those that join later."""

    class BatchPlugin(distributed.WorkerPlugin):
        name = batch_key
        batch_worker: Any = None
        error = ""

        def setup(self, worker: distributed.Worker) -> None:
            try:
                if (installed_version := import_module("grader").__version__) != version:
                    self.error = f"has backprop-grader {installed_version}. Install {version}"
                    return
                worker_class = import_module("grader.batch.batch_worker").BatchWorker
                self.batch_worker = worker_class(pickle.loads(pickled_config), is_remote=True)
            except ImportError as error:
                self.error = f"cannot import the grader ({error}). Install its version {version}"
            except Exception as error:  # Dask would only log it, on the worker
                self.error = f"cannot start grading ({str(error).rstrip('.')}). Fix that"

        def teardown(self, worker: distributed.Worker) -> None:
            if self.batch_worker:
                self.batch_worker.close()

    return BatchPlugin()


def build_remote_function(batch_key: str) -> Callable[..., Reply]:
    """Return a function that calls a method of the BatchWorker on the Dask worker that runs it."""

    def call_method(name: str, pickled_arguments: bytes, dask_worker: Any = None) -> Any:
        worker = dask_worker or distributed.get_worker()
        plugin: Any = worker.plugins[batch_key]
        if plugin.error:
            return f"The Dask worker {worker.address} {plugin.error} there, or stop it.", None
        method = getattr(plugin.batch_worker, name)
        return "", pickle.dumps(method(*pickle.loads(pickled_arguments)))

    return call_method
