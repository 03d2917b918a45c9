"""Live functions, analysed as `grader run` would analyse the source that defined them.

The functions that are called are the live ones. Their source supplies what only static analysis
knows: the signature's details, the learner's own calls, and the globals that depend on the data.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from grader.learn.display import get_shell
from grader.load.program import DataFiles, LoadError, LoadRequest, ObservedCall, Signature
from grader.load.python.live import LiveProgram, find_namespaces, unwrap_learner_function
from grader.load.python.submission import Submission, load_program
from grader.location import SourceLocation
from grader.options import Options
from grader.sandbox.launcher import Launcher
from grader.sandbox.policy import Policy
from grader.submission import find_root
from grader.worker.in_process import InProcessSession
from grader.worker.protocol import CallReply, CallRequest
from grader.worker.session import WorkerSession
from grader.worker.sources import SourceTree

_HISTORY_FILE = "session-history.ipynb"  # exists only in memory


class _Source(NamedTuple):
    """The analysed file or input history in which a live function was defined."""

    files: SourceTree
    program: Submission
    signature: Signature  # of that function
    execution_counts: Sequence[int]  # for each cell of an input history


class SessionProgram(LiveProgram):
    """A `LiveProgram` that sets the judge's globals for the duration of each call."""

    def __init__(
        self, functions: Mapping[str, Callable[..., object]], load_request: LoadRequest
    ) -> None:
        super().__init__(functions)
        # The caller has chosen the functions, so no sibling file is searched for them.
        self._load_request = load_request._replace(function_names=[])
        self._function_sources: dict[str, _Source] = {}
        for index, live in enumerate(self.functions):
            source = _load_source(functions[live.name], self._load_request)
            # They differ if the function has been redefined since.
            if source and live.parameters == source.program.list_named_parameters(
                source.signature.name
            ):
                self.functions[index] = self._register_source(source, live)

    def _register_source(self, source: _Source, live: Signature) -> Signature:
        """Return the signature of `source` with the name and location of `live`."""
        mutated_globals = {
            name: _relocate(location, source.execution_counts)
            for name, location in source.signature.mutated_globals.items()
        }
        signature = source.signature._replace(
            name=live.name, location=live.location, mutated_globals=mutated_globals
        )
        if signature.declared:
            declared = self._register_source(source._replace(signature=signature.declared), live)
            signature = signature._replace(declared=declared)
        self._function_sources[signature.key] = source
        return signature

    def follow_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        """For a function that `follow_in_sandbox` declines. This executes nothing."""
        if not (source := self._function_sources.get(name)):
            return []
        calls = source.program.follow_calls(source.signature.key, data_files)
        return [_relocate_call(call, source.execution_counts) for call in calls]

    def follow_in_sandbox(self, request: CallRequest, timeout: float) -> CallReply | None:
        """Serve `request` in a worker: the statements that lead to a call may overwrite a file.

        Return None if following the calls executes no statement.
        """
        if not (source := self._function_sources.get(request.function_name)):
            return None
        signature = source.signature
        has_globals = (
            signature.data_globals or signature.constant_globals or signature.free_variables
        )
        if not (has_globals or source.program.has_call_sites(signature.key)):
            return None
        policy = Policy(Options().memory)
        with (
            Launcher() as launcher,
            closing(WorkerSession(launcher, policy, source.files, self._load_request)) as session,
        ):
            session.wait_until_loaded()
            session.submit([request._replace(function_name=signature.key)], timeout)
            [reply] = session.collect()
        calls = [_relocate_call(call, source.execution_counts) for call in reply.observed_calls]
        return reply._replace(observed_calls=calls)

    def call(
        self, name: str, arguments: Sequence[object], injected_globals: Mapping[str, object]
    ) -> object:
        if not (source := self._function_sources.get(name)):
            return super().call(name, arguments, injected_globals)
        if source.program.is_linked(source.signature.key):  # only the source has the other code
            return source.program.call(source.signature.key, arguments, injected_globals)
        function = self._callables[name]
        values = source.program.evaluate_data_globals(source.signature.name, injected_globals)
        with _replace_globals(find_namespaces(function), values):
            if isinstance(function, MethodType):
                instance = source.program.rebuild_instance(
                    source.signature.name, function.__self__, injected_globals
                )
                function = MethodType(function.__func__, instance)
            return self._call_function(function, arguments)


class LiveSession(InProcessSession):
    """Calls the functions of `program` in this process, and follows their calls in a worker."""

    def __init__(self, program: SessionProgram) -> None:
        super().__init__(program)
        self._follow_in_sandbox = program.follow_in_sandbox
        self._worker_reply: CallReply | None = None

    def submit(self, requests: Sequence[CallRequest], timeout: float) -> None:
        super().submit(requests, timeout)
        is_following = len(requests) == 1 and requests[0].data_files
        self._worker_reply = self._follow_in_sandbox(requests[0], timeout) if is_following else None

    def collect(self) -> list[CallReply]:
        return [self._worker_reply] if self._worker_reply else super().collect()


def _load_source(value: Callable[..., object], load_request: LoadRequest) -> _Source | None:
    """Return None if no file or IPython cell defines `value` at its top level or in a class."""
    if not (function := unwrap_learner_function(value)):
        return None
    shell, file = get_shell(), Path(function.__code__.co_filename).absolute()
    cells, content = {}, None
    if shell and function.__globals__ is shell.user_global_ns:
        cells = _order_history(shell.history_manager.input_hist_raw, function.__name__)
        file, content = Path.cwd() / _HISTORY_FILE, _build_notebook(list(cells.values()))
    with suppress(OSError, LoadError):
        file = file.resolve()
        files = SourceTree(file, find_root(file, file, None), entry_content=content)
        program = load_program(files.entry, files, load_request)
        signatures = {signature.name: signature for signature in program.functions}
        for name in _list_names(value, function):
            if name in signatures:
                return _Source(files, program, signatures[name], list(cells))
    return None


def _list_names(value: Callable[..., object], function: FunctionType) -> list[str]:
    """Return the names that `value`, which executes `function`, may have in its source."""
    if isinstance(value, MethodType):
        return [f"{type(value.__self__).__name__}.{value.__name__}", function.__qualname__]
    aliases = [name for name, other in function.__globals__.items() if other is value]
    return [function.__qualname__] if function.__qualname__ in aliases else aliases


def _order_history(history: Sequence[str], function_name: str) -> dict[int, str]:
    """Return the text of each cell by execution count, in the order in which to analyse them.

    A learner edits the function's cell and runs it again, but not the cell that calls it. In the
    saved notebook that cell still follows the definition, so here it does too.
    """
    cells, name = dict(enumerate(history)), re.escape(function_name)
    defining = [count for count, text in cells.items() if re.search(rf"def +{name}\b", text)]
    calling = [
        count
        for count, text in cells.items()
        if count not in defining and re.search(rf"(?m)^[^#\n]*\b{name} *\(", text)
    ]
    if defining and calling and calling[-1] < defining[-1]:
        cells[calling[-1]] = cells.pop(calling[-1])
    return cells


def _build_notebook(texts: Sequence[str]) -> bytes:
    cells = [{"cell_type": "code", "source": text} for text in texts]
    return json.dumps({"nbformat": 4, "cells": cells}).encode()


def _relocate(location: SourceLocation, execution_counts: Sequence[int]) -> SourceLocation:
    """Name a cell of the input history as IPython does."""
    if not (location.cell and location.file.endswith(_HISTORY_FILE)):
        return location
    return location._replace(file=f"Cell In[{execution_counts[location.cell - 1]}]", cell=None)


def _relocate_call(call: ObservedCall, execution_counts: Sequence[int]) -> ObservedCall:
    def relocate(location: SourceLocation | None) -> SourceLocation | None:
        return location and _relocate(location, execution_counts)

    global_values = {
        name: value._replace(location=relocate(value.location))
        for name, value in call.global_values.items()
    }
    return call._replace(location=relocate(call.location), global_values=global_values)


@contextmanager
def _replace_globals(
    namespaces: Sequence[dict[str, Any]], values: Mapping[str, object]
) -> Iterator[None]:
    """Set each of `values` in the `namespaces` that have its name, and restore them on exit."""
    originals = [
        {name: namespace[name] for name in values.keys() & namespace.keys()}
        for namespace in namespaces
    ]
    try:
        for namespace, original in zip(namespaces, originals, strict=True):
            namespace.update({name: values[name] for name in original})
        yield
    finally:
        for namespace, original in zip(namespaces, originals, strict=True):
            namespace.update(original)
