"""The worker's side: load the submission, then handle calls. It never holds the reference."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from functools import cache, partial
from itertools import chain
from typing import Any, Protocol

import numpy as np

from grader.errors import GraderError
from grader.load.program import ErrorInfo, LoadError, LoadRequest, Program
from grader.load.python.source_map import SourceMap
from grader.location import SourceLocation
from grader.sandbox.limits import limit_program_memory, reduce_memory_limit
from grader.sandbox.wire import MessageTooLargeError
from grader.trace.backend import Edit, EditRequest, Substitution, TraceBackend
from grader.trace.rewriting import find_functions
from grader.worker.derivatives import corrupt_derivatives
from grader.worker.helper_calls import Helper, call_with_helper_results
from grader.worker.layer_calls import LayerPlan, call_with_plan
from grader.worker.protocol import CallRequest, ChangeTrial
from grader.worker.values import (
    convert_to_dataframes,
    convert_to_matrices,
    copy_value,
    find_mutated_arguments,
    take_snapshot,
    to_serializable,
)

# A worker cannot import our modules once it is confined. It has those of its submission's language
# already, through `Policy.imports`.
lazy from grader.load.octave.session import OctaveProgram
lazy from grader.load.octave.session import load_program as load_octave_program
lazy from grader.load.python.submission import load_program as load_python_program
lazy from grader.trace.octave.backend import OctaveBackend
lazy from grader.trace.python_backend import PythonBackend

type Message = dict[str, Any]

# The other fields of a `CallRequest` change which calls are made, or how.
_PLAIN_CALL_FIELDS = (
    *("function_name", "arguments", "injected_globals"),
    *("repeat_count", "varied_arguments", "memory_share"),
)


class Channel(Protocol):
    def send(self, message: Any) -> None: ...

    def receive(self) -> Any: ...


class RemoteSourceFiles:
    """Implements `SourceFiles` by querying the judge, since a worker cannot open the files."""

    def __init__(self, channel: Channel, entry: str, content: bytes) -> None:
        self._channel, self._entry, self._content = channel, entry, content

    def read(self, path: str) -> bytes | None:
        return self._content if path == self._entry else self._query("read", path)

    def list_siblings(self, path: str) -> list[str]:
        return list(self._query("list_siblings", path))

    def find_by_name(self, file_name: str) -> list[str]:
        return list(self._query("find_by_name", file_name))

    def find_importers(self, path: str) -> list[str]:
        return list(self._query("find_importers", path))

    def _query(self, method_name: str, argument: str) -> Any:
        return _query_judge(self._channel, method_name, argument)


def _query_judge(channel: Channel, query: str, argument: object) -> Any:
    channel.send({"query": query, "argument": argument})
    return channel.receive()


def serve(channel: Channel) -> None:
    """Run a worker until the judge closes `channel`."""
    try:
        if program := _load_submission(channel):
            while True:
                _send_reply(channel, handle_requests(program, channel.receive()))
    except EOFError:
        return


def build_load_reply(program: Program) -> Message:
    return {
        "functions": program.functions,
        "syntax_errors": program.syntax_errors,
        "sources": [[file, cell, text] for (file, cell), text in program.sources.items()],
    }


def handle_requests(program: Program, message: list[Any]) -> list[Message]:
    backend = _create_trace_backend(program)
    requests = [CallRequest(*fields) for fields in message]
    with _prefetch_calls(program, requests):
        return [
            _follow_calls(program, request)
            if request.data_files
            else _handle_request(program, backend, request)
            for request in requests
        ]


def _prefetch_calls(program: Program, requests: list[CallRequest]) -> AbstractContextManager[None]:
    """Have Octave make the calls together, if no request has an option that changes its calls."""
    # The first test keeps a Python worker from resolving the lazy import, which it cannot.
    if isinstance(program, SourceMap) or not isinstance(program, OctaveProgram):
        return nullcontext()
    has_options = any(
        value
        for request in requests
        for name, value in request._asdict().items()
        if name not in _PLAIN_CALL_FIELDS
    )
    if has_options:
        return nullcontext()
    return program.prefetch_calls(
        [
            (request.function_name, _select_arguments(request, index), request.injected_globals)
            for request in requests
            for index in range(request.repeat_count or 1)
        ]
    )


def _load_submission(channel: Channel) -> Program | None:
    message = channel.receive()
    entry, load_request = message["entry"], LoadRequest(*message["load_request"])
    files = RemoteSourceFiles(channel, entry, message["content"])
    program: Program
    try:
        with warnings.catch_warnings(action="ignore"):
            if executable := message["octave_executable"]:
                program = load_octave_program(entry, files, load_request, executable)
                fetch_limits = partial(_query_judge, channel, "compute_memory_limits")
                limit_program_memory(program.interpreter.pid, fetch_limits)
            else:
                program = load_python_program(entry, files, load_request)
    except LoadError as error:
        channel.send({"error": error.error_info})
        return None
    except GraderError as error:
        channel.send({"grader_error": str(error)})
        return None
    _send_reply(channel, build_load_reply(program))
    return program


def _send_reply(channel: Channel, reply: Message | list[Message]) -> None:
    try:
        channel.send(reply)
    except MessageTooLargeError as error:
        error_reply = {"error": ErrorInfo("too-large", f"The result is too large: {error}.", [])}
        channel.send([error_reply] if isinstance(reply, list) else error_reply)


def _follow_calls(program: Program, request: CallRequest) -> Message:
    follow = program.follow_calls
    if request.repeat_count and isinstance(program, SourceMap):  # Octave passes by value
        follow = program.follow_repeated_calls
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        calls = follow(request.function_name, request.data_files or {})
    return {"result": None, "mutated_indices": [], "observed_calls": calls}


def _create_trace_backend(program: Program) -> TraceBackend | None:
    if isinstance(program, SourceMap):
        return PythonBackend(program)
    return OctaveBackend(program) if isinstance(program, OctaveProgram) else None


def _handle_request(
    program: Program, backend: TraceBackend | None, request: CallRequest
) -> Message:
    if request.substitutions or request.edits:
        trials = _try_changes(program, backend, request) if backend else []
        return {"result": None, "mutated_indices": [], "trials": trials}
    arguments = build_arguments(request, 0)
    snapshots = list(map(take_snapshot, arguments))
    find_mutated = partial(find_mutated_arguments, arguments, snapshots)
    tracer = None
    try:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.enter_context(np.errstate(all="ignore"))
            if request.memory_share < 1:
                _allocate_blas_buffer()
                stack.enter_context(reduce_memory_limit(request.memory_share))
            if request.corrupted_method:
                if not (corruption := corrupt_derivatives(program, request.corrupted_method)):
                    return {"result": None, "mutated_indices": []}
                stack.enter_context(corruption)
                stack.enter_context(redirect_stdout(io.StringIO()))  # a gradient check's complaint
            if request.is_traced and backend:
                if request.size_replacement:
                    stack.enter_context(backend.replace_size(*request.size_replacement))
                tracer = stack.enter_context(backend.record(find_mutated))
            result = _call_function(program, request, arguments)
        result_key = "repeated_results" if request.repeat_count else "result"
        reply = {"result": None, result_key: result, "mutated_indices": find_mutated()}
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        error_info = program.describe_error(error)
        if isinstance(error, NotImplementedError):
            error_info = error_info._replace(code="not-written", message="It is not written yet.")
        reply = {"error": error_info}
    return {**reply, "trace_record": tracer.build_record()} if tracer else reply


@cache
def _allocate_blas_buffer() -> None:
    """OpenBLAS maps up to 128 MB for its first large product, and may hang if that fails."""
    np.ones((128, 128)) @ np.ones((128, 128))


def _try_changes(
    program: Program, backend: TraceBackend, request: CallRequest
) -> list[ChangeTrial]:
    def try_call(edit: Edit | None) -> ChangeTrial:
        result = recording = None
        arguments = build_arguments(request._replace(arguments=copy_value(request.arguments)), 0)
        with ExitStack() as stack, suppress(Exception, SystemExit):
            if request.is_traced:
                recording = stack.enter_context(backend.record(bool))
            result = _call_function(program, request, arguments)
        record = recording.build_record() if recording else None
        return ChangeTrial(result, edit, record)

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.enter_context(redirect_stderr(io.StringIO()))
        try_call(None)  # The loader creates a function when it is first called.
        if request.size_replacement:
            stack.enter_context(backend.replace_size(*request.size_replacement))
        return list(map(try_call, _iter_changes(backend, request)))


def _iter_changes(backend: TraceBackend, request: CallRequest) -> Iterator[Edit | None]:
    if request.edits:
        location, kinds, start, stop, max_size = request.edits
        return backend.iter_edits(
            EditRequest(SourceLocation(*location), kinds, start, stop, max_size)
        )
    return backend.iter_substitutions(
        [Substitution(SourceLocation(*fields), values) for fields, values in request.substitutions]
    )


def call_program(program: Program, request: CallRequest, arguments: Sequence[Any]) -> Any:
    """Call the function of `request` once, after any constructor and forward pass."""
    if request.helpers and isinstance(program, SourceMap):
        call = partial(call_program, program, request._replace(helpers=()))
        with suppress(Exception):  # The loader creates a module when it is first used.
            call(copy_value(arguments))
        namespaces = [function.__globals__ for function in find_functions(program.has_code_file)]
        helpers = [Helper(*fields) for fields in request.helpers]
        return call_with_helper_results(
            partial(call, arguments), namespaces, helpers, request.helper_results
        )
    return call_with_plan(
        lambda name, values: program.call(name, values, request.injected_globals),
        request.function_name,
        convert_to_dataframes(arguments, request.dataframe_indices),
        LayerPlan(*request.layer_plan),
    )


def _call_function(program: Program, request: CallRequest, first_arguments: list[Any]) -> Any:
    repetitions = range(1, request.repeat_count or 1)
    later_arguments = (build_arguments(request, repetition) for repetition in repetitions)
    results = []
    for arguments in chain([first_arguments], later_arguments):
        result = call_program(program, request, arguments)
        # Copied, since a function may return the same buffer each time.
        results.append(copy_value(to_serializable(result)))
    return results if request.repeat_count else results[0]


def build_arguments(request: CallRequest, repetition: int) -> list[Any]:
    """Return the arguments of one call. Repeated calls get copies, in case one mutates them."""
    arguments = _select_arguments(request, repetition)
    if (request.repeat_count or 1) > 1:
        arguments = copy_value(arguments)
    return convert_to_matrices(arguments) if request.use_matrices else list(arguments)


def _select_arguments(request: CallRequest, repetition: int) -> list[Any]:
    varied = {index: values[repetition] for index, values in request.varied_arguments}
    return [varied.get(index, argument) for index, argument in enumerate(request.arguments)]
