"""The messages between the judge and a worker, and the validation of what a worker sends."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np

from grader.arrays import list_leaves
from grader.load.program import DataFiles, ErrorInfo, ObservedCall, ObservedValue, Signature
from grader.location import SourceLocation, parse_location, sanitize_text
from grader.trace.backend import Edit, EditKind, EditRequest, Substitution
from grader.worker.values import RAGGED_LIST, to_serializable

MAX_FRAMES = 8
MAX_MUTATED_ARGUMENTS = 8
MAX_RESULT_ARRAYS = 256
# The finding codes that a worker may report. Any other becomes "exception".
WORKER_CODES = {
    "blocked",
    "exception",
    "exited",
    "missing-module",
    "not-written",
    "out-of-memory",
    "removed-api",
    "shape-mismatch",
    "syntax-error",
    "too-large",
    "undefined-name",
    "unreadable",
}
# The ways to compute a gradient without backpropagation, as a finding words them.
AUTODIFF = "automatic differentiation"
FINITE_DIFFERENCES = "finite differences"
COMPLEX_STEP = "complex-step differentiation"


class LoadResult(NamedTuple):
    functions: Sequence[Signature] = ()
    syntax_errors: Sequence[ErrorInfo] = ()
    sources: Mapping[tuple[str, int | None], str] = frozendict()  # by file and cell
    error: ErrorInfo | None = None  # why the whole file cannot be used


class CallRequest(NamedTuple):
    function_name: str
    # The fields of `grader.spec.calling.Call`.
    arguments: list[Any]
    injected_globals: dict[str, Any]
    use_matrices: bool = False
    dataframe_indices: Sequence[int] = ()
    layer_plan: Sequence[Any] = ()

    is_traced: bool = False
    size_replacement: Sequence[int] = ()  # the old and new size for `TraceBackend.replace_size`
    # If set, the function is called this many times, and the reply has `repeated_results`.
    repeat_count: int | None = None
    # The index of each argument that differs between those calls, and its value in each.
    varied_arguments: Sequence[tuple[int, Sequence[Any]]] = ()
    # If set, the function is not called. The reply has the program's own calls of it on this data.
    # With `repeat_count`, it has those that get an array which an earlier call has changed.
    data_files: DataFiles | None = None
    # A method such as AUTODIFF, to give wrong derivatives. If it is not in use, the result is None.
    corrupted_method: str = ""
    # The fields of each `Helper`, and the results for `call_with_helper_results`.
    helpers: Sequence[Sequence[Any]] = ()
    helper_results: Sequence[Any] = ()
    memory_share: float = 1.0  # of the worker's memory limit
    # If either is set, the function is called once with each change, and the reply has `trials`.
    substitutions: Sequence[Substitution] = ()
    edits: EditRequest | None = None


class ChangeTrial(NamedTuple):
    """A call with one substitution or edit."""

    result: Any  # None if the call raised
    edit: Edit | None
    trace_record: Any


class CallReply(NamedTuple):
    result: Any = None
    error: ErrorInfo | None = None
    mutated_indices: tuple[int, ...] = ()  # of the arguments that the call changed
    is_terminated: bool = False  # the worker did not survive the call
    trace_record: Any = None  # unvalidated; see `grader.trace.record.parse_trace`
    observed_calls: Sequence[ObservedCall] = ()
    trials: Sequence[ChangeTrial] = ()
    repeated_results: Sequence[Any] = ()

    @property
    def is_out_of_memory(self) -> bool:
        return self.error is not None and self.error.code == "out-of-memory"


MALFORMED_REPLY = CallReply(
    error=ErrorInfo("exited", "Your code wrote to the grader's channel, so it was stopped.", []),
    is_terminated=True,
)


class Session(Protocol):
    """A loaded submission: in a confined worker, or as functions in this process."""

    @property
    def load_result(self) -> LoadResult: ...

    @property
    def protections(self) -> tuple[str, ...] | None:
        """What confines the submission, or None without a sandbox."""

    @property
    def printed(self) -> str:
        """An excerpt of the submission's output."""

    @property
    def spent_seconds(self) -> float:
        """The CPU time of the latest requests; see `grader.sandbox.timer.WorkerTimer`."""

    def submit(self, requests: Sequence[CallRequest], timeout: float) -> None:
        """Start `requests`. The judge can do its own work before it collects the replies."""

    def collect(self) -> list[CallReply]:
        """Return one reply for each request, or a single one if the worker was terminated."""

    def restart(self) -> None:
        """Discard the output so far. A confined submission also gets a new process."""

    def isolate_calls(self) -> AbstractContextManager[None]:
        """Discard the output of the block. A confined submission gets a new process after it."""


def parse_load_reply(message: Any) -> LoadResult:
    """Convert a message that was sent before any of the submission ran, so its form is trusted."""
    if "error" in message:
        return LoadResult(error=_parse_error(message["error"]))
    return LoadResult(
        list(map(_parse_signature, message["functions"])),
        [_parse_error(fields) for fields in message["syntax_errors"]],
        {(file, cell): text for file, cell, text in message["sources"]},
    )


def _parse_signature(fields: Any) -> Signature:
    signature = Signature(*fields)
    return signature._replace(
        location=SourceLocation(*signature.location),
        declared=signature.declared and _parse_signature(signature.declared),
        mutated_globals={
            name: SourceLocation(*location) for name, location in signature.mutated_globals.items()
        },
    )


def parse_call_replies(message: Any, request_count: int) -> list[CallReply]:
    """Convert an untrusted message. A malformed one counts as the end of the worker."""
    if not (isinstance(message, list) and len(message) in (1, request_count)):
        return [MALFORMED_REPLY]
    return list(map(_parse_call_reply, message))


def _parse_call_reply(message: Any) -> CallReply:
    try:
        trace_record = message.get("trace_record")
        if "error" in message:
            return CallReply(error=_parse_error(message["error"]), trace_record=trace_record)
        mutated_indices = tuple(map(int, message["mutated_indices"][:MAX_MUTATED_ARGUMENTS]))
        result = _parse_result(message["result"])
        trials = list(map(_parse_change_trial, message.get("trials", ())))
        calls = list(map(_parse_observed_call, message.get("observed_calls", ())))
        repeated = list(map(_parse_result, message.get("repeated_results", ())))
        return CallReply(
            result, None, mutated_indices, False, trace_record, calls, trials, repeated
        )
    except TypeError, ValueError, LookupError, AttributeError, OverflowError:
        return MALFORMED_REPLY


def _parse_result(value: Any) -> Any:
    result = to_serializable(value)
    return RAGGED_LIST if len(list_leaves(result)) > MAX_RESULT_ARRAYS else result


def _parse_change_trial(fields: Any) -> ChangeTrial:
    result, edit, trace_record = fields
    parsed_edit = None if edit is None else Edit(EditKind(edit[0]), int(edit[1]))
    return ChangeTrial(_parse_result(result), parsed_edit, trace_record)


def _parse_observed_call(fields: Any) -> ObservedCall:
    location, arguments, global_values, is_unfollowable, is_by_optimizer, *rest = fields
    lacks_data, error, _, constructor_arguments = rest
    return ObservedCall(
        location and parse_location(location),
        {name: _parse_observed_value(value) for name, value in arguments.items()},
        {name: _parse_observed_value(value) for name, value in global_values.items()},
        bool(is_unfollowable),
        bool(is_by_optimizer),
        bool(lacks_data),
        error and _parse_error(error),
        constructor_arguments={
            name: _parse_observed_value(value) for name, value in constructor_arguments.items()
        },
    )


def _parse_observed_value(fields: Any) -> ObservedValue:
    type_name, shape, dtype, entries, location, fingerprints, reshape_order = fields
    value = ObservedValue(sanitize_text(type_name), location=location and parse_location(location))
    if entries is None:
        return value
    entries, dtype = np.asarray(entries, float), np.dtype(str(dtype))
    if dtype.kind not in "biuf" or entries.ndim != len(shape) or not entries.size:
        return value
    if fingerprints is not None:
        value = value._replace(fingerprints=np.asarray(fingerprints, float).ravel())
    if reshape_order in ("C", "F"):
        value = value._replace(reshape_order=reshape_order)
    return value._replace(shape=tuple(map(int, shape)), dtype=dtype.name, entries=entries)


def _parse_error(fields: Any) -> ErrorInfo:
    error = ErrorInfo(*fields)
    code, message, frames, offsets, is_conversion, module_name, import_failure, is_explicit = error
    return ErrorInfo(
        code if code in WORKER_CODES else "exception",
        sanitize_text(message),
        list(map(parse_location, frames[-MAX_FRAMES:])),
        list(map(int, offsets[-MAX_FRAMES:])),
        bool(is_conversion),
        sanitize_text(module_name),
        sanitize_text(import_failure),
        bool(is_explicit),
    )
