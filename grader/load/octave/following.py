"""Follow the learner's own calls of a function, to see which arguments it gets.

Each statement of a driver that leads to a call is run with the statements that it depends on, in a
copy of the code where the function only records its arguments. The assignment's data stands in for
the files that they load.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from grader.load.observation import get_sample_slice
from grader.load.octave.drivers import DATA_READER_PATTERN, Driver, build_root
from grader.load.octave.expressions import Node
from grader.load.octave.interpreter import CellArray, Interpreter
from grader.load.octave.library import STAND_IN_SOURCES
from grader.load.octave.parsing import Definition
from grader.load.octave.registry import FunctionRegistry
from grader.load.octave.slicing import Step, format_steps, slice_steps
from grader.load.octave.statements import is_in_loop, join_tokens, parse_statements
from grader.load.octave.tokens import tokenize_source
from grader.load.octave.workspace import Variant, Workspace
from grader.load.program import (
    MAX_FOLLOWED_CALLS,
    MAX_SENT_ARRAY_SIZE,
    UNSET_TYPE_NAME,
    DataFiles,
    ObservedCall,
    ObservedValue,
    Signature,
)
from grader.location import SourceLocation

_RECORD_CALL = 'grader_follow ("record_call", {});'
_STOP_STATEMENT = 'grader_follow ("stop_statement")'


class CallFollower:
    def __init__(
        self,
        interpreter: Interpreter,
        registry: FunctionRegistry,
        drivers: Sequence[Driver],
        scratch_directory: Path,
    ) -> None:
        self._interpreter, self._registry, self._drivers = interpreter, registry, drivers
        self._scratch_directory = scratch_directory
        self._has_data_files = False

    def follow_calls(self, signature: Signature, data_files: DataFiles) -> list[ObservedCall]:
        """Return the calls of a function, or else its globals at the end of its file."""
        function = self._registry.functions[signature.name]
        create_run = partial(
            _DriverRun,
            self._interpreter,
            self._scratch_directory,
            function=function,
            signature=signature,
            read_only_globals=_list_read_only_globals(self._registry, function),
        )
        runs = [create_run(driver) for driver in self._drivers]
        goals = [(run, index) for run in runs for index in run.iter_call_indices()]
        # The first calls use the course's weights, and the last ones are not drafts.
        del goals[MAX_FOLLOWED_CALLS // 2 : -MAX_FOLLOWED_CALLS // 2]
        own_runs = [run for run in runs if run.driver.path == function.file]
        if not signature.data_globals:
            own_runs = []
        if (goals or own_runs) and not self._has_data_files:
            # Sent once: the judge offers other files only after a call with `lacks_data`.
            pairs = CellArray([*pair for pair in data_files.items()])
            self._interpreter.call_function("grader_follow", "set_data_files", pairs)
            self._has_data_files = True
        for run, index in goals:  # before the first run, which adds their directory to the path
            run.prepare_slice(index)
        calls = [call for run, index in goals if (call := run.follow_step(index))]
        if not any(call.arguments for call in calls):
            calls += filter(None, (run.follow_step(len(run.steps)) for run in own_runs))
        return calls


class _DriverRun:
    """Follows the calls of one function in one driver."""

    def __init__(
        self,
        interpreter: Interpreter,
        scratch_directory: Path,
        driver: Driver,
        function: Definition,
        signature: Signature,
        read_only_globals: list[str],
    ) -> None:
        self.driver = driver
        self._interpreter, self._function, self._signature = interpreter, function, signature
        self._list_callees = cache(self._find_callees)
        self._read_only_globals = read_only_globals
        self._global_names = list(dict.fromkeys(signature.data_globals + self._read_only_globals))
        self.steps = [self._add_global_effects(step) for step in driver.steps]
        variant = Variant(self._rewrite_code, STAND_IN_SOURCES)
        self._get_workspace = cache(partial(Workspace, scratch_directory, driver.registry, variant))
        self._is_on_path = False

    def iter_call_indices(self) -> Iterator[int]:
        """Yield the index of each step that calls the function, or passes it to one that may."""
        handle_names: set[str] = set()
        for index, step in enumerate(self.steps):
            callees = (callee for name in step.reads for callee in self._list_callees(name))
            if step.reads & handle_names or any(map(self._is_followed, callees)):
                if step.defines_handle:
                    handle_names |= step.writes
                else:
                    yield index

    def prepare_slice(self, index: int) -> tuple[list[Step], str]:
        """Return the slice for the step at `index`, and the entry point that runs it."""
        steps = slice_steps(self.steps, index, self._global_names)
        last_line = "" if index < len(self.steps) else _RECORD_CALL.format("{}")
        body = _stop_training("\n".join([*format_steps(steps), last_line]))
        root = build_root(self.driver.path, [*sorted(step.reads) for step in steps])
        return steps, self._get_workspace().ensure_entry_point(root, body)

    def follow_step(self, index: int) -> ObservedCall | None:
        """Run the step at `index`. For `len(self.steps)`, observe only the final globals.

        Return None for a step that fails without reading a file, as a fragment does that needs the
        variables of an interactive session.
        """
        global_names = self._global_names
        is_call = index < len(self.steps)
        steps, entry_point = self.prepare_slice(index)
        workspace = self._get_workspace()
        if not self._is_on_path:
            workspace.add_to_path(self._interpreter)
            self._is_on_path = True
        observation = self._interpreter.call_function(
            "grader_follow", "run_slice", entry_point, CellArray(global_names), MAX_SENT_ARRAY_SIZE
        )
        location = self._get_location(self.steps[index]) if is_call else None
        if "arguments" not in observation:
            if not observation["has_raised"].item():
                return ObservedCall(location, {}, {})
            is_reported = is_call and self._reads_file(steps)
            return ObservedCall(location, {}, {}, is_unfollowable=True) if is_reported else None
        frames = zip(observation["files"], map(int, observation["lines"].flat), strict=True)
        callers = filter(None, (workspace.get_source_location(*frame) for frame in frames))
        arguments = zip(self._signature.parameters, observation["arguments"], strict=False)
        return ObservedCall(
            next(callers, location),
            {name: _convert_value(*fields) for name, fields in arguments},
            {
                name: self._convert_global(name, fields, steps)
                for name, fields in zip(global_names, observation["globals"], strict=True)
            },
        )

    def _convert_global(self, name: str, fields: Any, steps: Sequence[Step]) -> ObservedValue:
        value = _convert_value(*fields)._replace(location=self._find_last_write(steps, name))
        is_unset = fields[0] == "double" and not fields[1].any() and name in self._read_only_globals
        return value._replace(type_name=UNSET_TYPE_NAME) if is_unset else value

    def _find_callees(self, name: str) -> list[Definition]:
        """Return the function that `name` refers to in the driver, and all that it can reach."""
        return self.driver.registry.list_reachable(build_root(self.driver.path, [name]))[1:]

    def _is_followed(self, definition: Definition) -> bool:
        return (definition.file, definition.line) == (self._function.file, self._function.line)

    def _add_global_effects(self, step: Step) -> Step:
        """A call may read and write each global that its callees declare."""
        callees = [*self._list_callees(name) for name in step.reads]
        names = {*callee.global_names for callee in callees}
        # Such a call is aborted, so no later step can depend on it.
        is_aborted = any(map(self._is_followed, callees)) or step.defines_handle
        writes = step.writes if is_aborted else step.writes | names
        return step._replace(reads=step.reads | names, writes=writes)

    def _reads_file(self, steps: Sequence[Step]) -> bool:
        names = {*step.reads for step in steps}
        callees = [*self._list_callees(name) for name in names]
        all_names = {*names, *(name for callee in callees for name in callee.referenced_names)}
        function_names = all_names & {*self.driver.registry.builtin_names, *STAND_IN_SOURCES}
        return any(map(DATA_READER_PATTERN.search, function_names))

    def _rewrite_code(self, definition: Definition) -> str:
        if definition.name and self._is_followed(definition):
            has_varargin = len(definition.parameters) > len(self._signature.parameters)
            limit = "Inf" if has_varargin else len(definition.parameters)
            return (
                f"function varargout = {definition.name} (varargin), "
                f"if (nargin > {limit}), {_STOP_STATEMENT}; end, "  # as Octave would raise
                f"{_RECORD_CALL.format('varargin')} end"
            )
        return _stop_training(definition.code)

    def _find_last_write(self, steps: Sequence[Step], name: str) -> SourceLocation | None:
        writers = [step for step in steps if name in step.writes]
        # A declaration counts only if nothing else assigns the global.
        writers.sort(key=lambda step: step.keyword != "global")
        return self._get_location(writers[-1]) if writers else None

    def _get_location(self, step: Step) -> SourceLocation:
        return self.driver.registry.get_location(build_root(step.file, []), step.line)


def _list_read_only_globals(registry: FunctionRegistry, function: Definition) -> list[str]:
    """Return the globals that `function` and its callees declare, but never assign."""
    definitions = registry.list_reachable(function)
    names = dict.fromkeys([*definition.global_names for definition in definitions])
    for definition in definitions if names else ():
        tokens = tokenize_source(definition.code)
        for statement in parse_statements(tokens):
            written_names = statement.written_names
            if statement.keyword == "global" and "=" in join_tokens(tokens, statement):
                written_names = list(definition.global_names)
            for name in written_names:
                names.pop(name, None)
    return list(names)


def _stop_training(code: str) -> str:
    """Make `code` raise after each weight update in a loop. Line numbers are preserved."""
    if "-" not in code or not any(keyword in code for keyword in ("for", "while", "until")):
        return code
    tokens = tokenize_source(code)
    statements = parse_statements(tokens)
    texts = [token.text for token in tokens]
    for statement in statements:
        is_simple = not statement.keyword and statement.expression
        if is_simple and is_in_loop(statement, statements) and _is_update(statement.expression):
            texts[statement.stop - 1] += f"; {_STOP_STATEMENT}"
    return "".join(texts)


def _is_update(node: Node | None) -> bool:
    """Return whether `node` is like `W -= rate * g` or `W = W - rate * g`, unlike `y(i) -= 1`."""
    match node:
        case Node("assignment", text="-=", children=(_, change)):
            pass
        case Node(
            "assignment", children=(target, Node("binary", text="-", children=(old, change)))
        ):
            if old.variable_name != target.variable_name:
                return False
        case _:
            return False
    return any(part.kind == "binary" and part.text in ("*", ".*") for part in change.walk())


def _convert_value(
    class_name: str, size: Any, entries: Any, row_squares: Any, reshape_flags: Any
) -> ObservedValue:
    """Convert the result of `describe_value` in grader_follow.m."""
    if not entries.size:
        return ObservedValue(class_name)
    dtype = "bool" if class_name == "logical" else "float64"
    shape = tuple(map(int, size.flat))
    if shape == (1, 1):
        return ObservedValue("float", (), dtype, np.asarray(entries.item()))
    fingerprints = row_squares[get_sample_slice(shape[0]), 0] if len(shape) == 2 else None
    order = next(compress("CF", reshape_flags.flat), "")
    return ObservedValue("ndarray", shape, dtype, entries, None, fingerprints, order)
