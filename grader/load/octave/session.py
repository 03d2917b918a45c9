"""Run an Octave submission as a `Program`. One Octave process serves all of its calls."""

import contextlib
import re
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from grader.arrays import are_equal, iter_leaves
from grader.load.octave.drivers import load_drivers
from grader.load.octave.errors import describe_error, list_learner_frames
from grader.load.octave.following import CallFollower
from grader.load.octave.interpreter import CellArray, Interpreter, OctaveError, OctaveExitError
from grader.load.octave.parsing import Definition
from grader.load.octave.registry import FunctionRegistry
from grader.load.octave.workspace import Variant, Workspace
from grader.load.program import (
    DataFiles,
    ErrorInfo,
    LoadRequest,
    ObservedCall,
    Signature,
    SourceFiles,
)

# Learners omit a semicolon to inspect a value. Formatting such values on every call takes seconds,
# so only a function's first call echoes them, and only if its arguments have at most this size.
_MAX_ECHO_ARGUMENT_ELEMENTS = 500
# `varargout` declares no number of outputs. Two cover a value and its gradient.
_MIN_VARARGOUT_OUTPUTS = 2
# In all the arguments of prefetched calls. For larger ones, a round trip hardly matters.
_MAX_BATCH_ELEMENTS = 100_000

type Call = tuple[str, Sequence[object], Mapping[str, object]]  # the arguments of `Program.call`
type CallHandler = Callable[[str, Sequence[object], Mapping[str, object]], object]


def load_program(
    entry: str, files: SourceFiles, load_request: LoadRequest, executable: str
) -> OctaveProgram:
    """Start the Octave at `executable`, and load the file `entry` with the files that it needs."""
    scratch_directory = Path(tempfile.mkdtemp(dir=Path.cwd()))
    # Octave starts in the background while the files are parsed.
    interpreter = Interpreter(executable, scratch_directory / "server")
    registry = FunctionRegistry(entry, files, load_request)
    registry.register_functions()
    drivers = load_drivers(registry, files)
    interpreter.wait_until_started()

    def find_builtins(names: list[str]) -> set[str]:
        mask = interpreter.call_function("is_builtin", *names).flat
        return {name for name, is_builtin in zip(names, mask, strict=True) if is_builtin}

    registry.resolve_helpers(find_builtins)
    for driver in drivers:
        driver.resolve_helpers(find_builtins)
    follower = CallFollower(interpreter, registry, drivers, scratch_directory)
    return OctaveProgram(interpreter, registry, scratch_directory, follower, load_request)


class OctaveProgram:
    """The implementation of `Program` for Octave."""

    def __init__(
        self,
        interpreter: Interpreter,
        registry: FunctionRegistry,
        scratch_directory: Path,
        follower: CallFollower,
        load_request: LoadRequest,
    ) -> None:
        self.interpreter, self.registry = interpreter, registry
        self._scratch_directory, self._follower = scratch_directory, follower
        self._graded_names = load_request.function_names
        self._workspace = self.create_workspace()
        self._call_handler: CallHandler = self._call_original
        self._called_names: set[str] = set()
        self._prefetched_results: deque[tuple[Call, Any]] = deque()
        self._has_set_globals = False
        self.functions = [
            _build_signature(name, registry, load_request) for name in registry.functions
        ]
        # Octave reports any other syntax error when the function is called.
        self.syntax_errors = registry.list_errors()
        self.sources: Mapping[tuple[str, int | None], str] = {
            (path, None): parsed_file.source for path, parsed_file in registry.learner_files.items()
        }

    def create_workspace(self, variant: Variant | None = None) -> Workspace:
        workspace = Workspace(self._scratch_directory, self.registry, variant)
        for name in self.registry.functions.keys() & self._graded_names:
            workspace.ensure_entry_point(self.registry.functions[name])
        workspace.add_to_path(self.interpreter)
        return workspace

    def call(
        self, name: str, arguments: Sequence[object], injected_globals: Mapping[str, object]
    ) -> object:
        """Return the function's output, or a tuple of several. An unassigned output is None."""
        return self._call_handler(name, arguments, injected_globals)

    @contextlib.contextmanager
    def prefetch_calls(self, calls: Sequence[Call]) -> Iterator[None]:
        """Run `calls` in one request. Within the block, `call` returns their results in order.

        A round trip takes longer than a small call. Those after an error are made one by one.
        """
        if len(calls) > 1 and _count_elements([call[1:] for call in calls]) <= _MAX_BATCH_ELEMENTS:
            self._prefetched_results.extend(zip(calls, self._run_batch(calls), strict=False))
        try:
            yield
        finally:
            self._prefetched_results.clear()

    @contextlib.contextmanager
    def redirect_calls(self, handler: CallHandler) -> Iterator[None]:
        """Within the block, `handler` serves `call`."""
        previous_handler, self._call_handler = self._call_handler, handler
        try:
            yield
        finally:
            self._call_handler = previous_handler
            self._has_set_globals = False  # changed code may have changed them

    def prepare_call(
        self,
        workspace: Workspace,
        name: str,
        arguments: Sequence[object],
        injected_globals: Mapping[str, object],
        omitted_indices: Collection[int] = (),
    ) -> list[object]:
        """Set up the script's globals, and return the first four arguments of grader_call.m."""
        definition = self.registry.functions[name]
        if self.registry.global_setup and not self._has_set_globals:
            # A syntax error in the script must not cost the functions their marks.
            with contextlib.suppress(OctaveError):
                self.interpreter.call_function("run_function", self.registry.global_setup.name)
        self._has_set_globals = True
        return [
            workspace.ensure_entry_point(definition),
            CellArray(arguments),
            CellArray([*pair for pair in injected_globals.items()]),
            _format_targets(_count_outputs(definition), omitted_indices),
        ]

    def _run_batch(self, calls: Sequence[Call]) -> list[Any]:
        """Return the outputs or the exception of each of the first few `calls`."""
        called_names = set(self._called_names)
        try:
            argument_lists = [
                [*self.prepare_call(self._workspace, *call), _is_silent(*call[:2], called_names)]
                for call in calls
            ]
            return self.interpreter.call_repeatedly("grader_call", argument_lists)
        except OctaveExitError as error:  # The judge repeats each call alone, in a new worker.
            return [error]
        except Exception:  # Separate calls show which result cannot be sent.
            return []

    def _fetch_outputs(self, call: Call, omitted_indices: Collection[int], is_silent: bool) -> Any:
        if self._prefetched_results:
            prefetched_call, result = self._prefetched_results.popleft()
            if are_equal(prefetched_call, call):
                if isinstance(result, Exception):
                    raise result
                return result
            self._prefetched_results.clear()
        arguments = self.prepare_call(self._workspace, *call, omitted_indices)
        return self.interpreter.call_function("grader_call", *arguments, is_silent)

    def _call_original(
        self, name: str, arguments: Sequence[object], injected_globals: Mapping[str, object]
    ) -> object:
        definition = self.registry.functions[name]
        is_silent = _is_silent(name, arguments, self._called_names)
        call = name, arguments, injected_globals
        omitted_indices: set[int] = set()
        while True:
            try:
                values = self._fetch_outputs(call, omitted_indices, is_silent)
                break
            except OctaveError as error:
                # One unassigned output fails the whole call, so retry without that output.
                unassigned_index = self._find_unassigned_output(error, definition)
                requested_indices = {*range(_count_outputs(definition))} - omitted_indices
                if unassigned_index is None or unassigned_index not in requested_indices:
                    raise
                omitted_indices.add(unassigned_index)
        return join_outputs(
            [
                None if index in omitted_indices else values[index]
                for index in range(_count_outputs(definition))
            ]
        )

    def follow_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        [signature] = [function for function in self.functions if function.name == name]
        self._has_set_globals = False  # following clears them
        return self._follower.follow_calls(signature, data_files)

    def describe_error(self, error: BaseException) -> ErrorInfo:
        return describe_error(
            error, self._workspace.get_source_location, self.registry.unreachable_paths
        )

    def _find_unassigned_output(self, error: OctaveError, definition: Definition) -> int | None:
        """Return the index of the output of `definition` that `error` reports as unassigned."""
        frame_count = len(list_learner_frames(error, self._workspace.get_source_location))
        # Octave 10 reports the output's number, in the caller's frame.
        match = re.match(r"element number (\d+) undefined in return list", str(error))
        if match and frame_count == 0:
            return int(match[1]) - 1
        # Octave 7 reports its name, in the function's frame.
        match = re.match(r"(?:value of )?'(\w+)' undefined", str(error))
        if match and match[1] in definition.outputs and frame_count <= 1:
            return definition.outputs.index(match[1])
        return None


def _build_signature(name: str, registry: FunctionRegistry, load_request: LoadRequest) -> Signature:
    definition = registry.functions[name]
    reachable = registry.list_reachable(definition)
    global_names = dict.fromkeys([*function.global_names for function in reachable])
    parameters = definition.parameters
    return Signature(
        name=name,
        parameters=[parameter.name for parameter in parameters if parameter.name != "varargin"],
        defaults={
            parameter.name: parameter.default for parameter in parameters if parameter.default
        },
        data_globals=list(filter(load_request.is_injectable_name, global_names)),
        constant_globals=[],
        callees=[
            callee_name
            for callee_name, callee in registry.functions.items()
            if callee in reachable[1:]
        ],
        location=registry.get_location(definition, definition.line),
        lookup_keys=list(dict.fromkeys([*function.field_names for function in reachable])),
    )


def join_outputs(outputs: Sequence[object]) -> object:
    """Return the only output, or a tuple of several."""
    return tuple(outputs) if len(outputs) > 1 else next(iter(outputs), None)


def _is_silent(name: str, arguments: Sequence[object], called_names: set[str]) -> bool:
    """Return whether a call must not echo values, and add `name` to `called_names`."""
    is_silent = name in called_names or _count_elements(arguments) > _MAX_ECHO_ARGUMENT_ELEMENTS
    called_names.add(name)
    return is_silent


def _count_outputs(definition: Definition) -> int:
    has_varargout = "varargout" in definition.outputs
    return max(len(definition.outputs), _MIN_VARARGOUT_OUTPUTS if has_varargout else 0)


def _format_targets(output_count: int, omitted_indices: Collection[int]) -> str:
    """Return the left-hand side of a call, such as "[outputs{1}, ~] = "."""
    targets = [
        "~" if index in omitted_indices else f"outputs{{{index + 1}}}"
        for index in range(output_count)
    ]
    return f"[{', '.join(targets)}] = " if targets else ""


def _count_elements(arguments: Sequence[object]) -> int:
    return sum(np.size(leaf) for _, leaf in iter_leaves(arguments))
