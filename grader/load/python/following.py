"""Follow the learner's own calls of a function, to see which arguments it gets.

Each statement that leads to a call is executed with the statements that it depends on, and is
aborted as the function is entered. The assignment's data stands in for the files that they load.
"""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import PurePosixPath
from types import FrameType
from typing import Any

import numpy as np

from grader.arrays import Array, are_equal
from grader.load.document import read_cells
from grader.load.observation import observe_value
from grader.load.program import (
    MAX_DRIVERS,
    MAX_FOLLOWED_CALLS,
    DataFiles,
    LoadError,
    ObservedCall,
    ObservedValue,
    SourceFiles,
)
from grader.load.python.call_sites import find_call_steps, iter_optimizer_arguments
from grader.load.python.callables import CallableEntry
from grader.load.python.data_loaders import DataLoaders, has_loader_stand_in
from grader.load.python.dependencies import DependencyGraph, Effect, find_blocking_effect
from grader.load.python.evaluator import CachedException, Evaluator
from grader.load.python.module import Module, Step
from grader.load.python.resolver import MODULE_END, Binding, Definition
from grader.load.python.source_map import SourceMap
from grader.load.python.stand_ins import StandInImporter
from grader.load.python.training_guard import TrainingLoopGuard
from grader.load.python.uncertainty import iter_uncertain_names
from grader.load.python.usage import DottedName, NameUsage

ENTRY_POINT_NAMES = ("main", "run")  # and the name of the file
MAX_COMPLETED_CALLS = 3  # in the search for a call that gets a changed array
_RANDOM_STATE_PATTERN = r"\.(?:seed\(|[gs]et_?state\(|state\b)"

type CodeKey = tuple[str, int, str]  # the file name, first line and name of a code object


class _FunctionEntered(BaseException):
    """Aborts the learner's statement. It is no Exception, so that `except Exception` passes it."""


class _MutationTracker:
    """Lets calls of the function complete, and records the arrays that they change."""

    def __init__(self, global_names: Sequence[str]) -> None:
        self._global_names = global_names
        self.is_running = False
        self.has_reuse = False  # a call got an array that an earlier one has changed
        self._changed_arrays: list[Array] = []
        self._call_count = 0

    def trace_call(self, frame: FrameType) -> Any:
        """Return the trace function for a call that may complete, or else None."""
        values = [
            *(value if isinstance(value, tuple) else (value,))  # as for `*args`
            for value in frame.f_locals.values()
        ]
        global_arrays = self._get_global_arrays(frame)
        arrays = [value for value in values if isinstance(value, np.ndarray)]
        # By value, since the evaluator passes a copy to a step that is known to mutate it.
        self.has_reuse = any(
            np.array_equal(array.ravel(), changed.ravel())
            for array in (*arrays, *global_arrays.values())
            for changed in self._changed_arrays
        )
        self._call_count += 1
        if self.has_reuse or self._call_count > MAX_COMPLETED_CALLS:
            return None
        copies = [(array, array.copy()) for array in arrays if array.flags.writeable]
        global_copies = {name: array.copy() for name, array in global_arrays.items()}

        def record_changes(frame: FrameType, event: str, argument: object) -> Any:
            if event == "return":
                self.is_running = False
                # A global is read again, since the function may have assigned it.
                new_globals = self._get_global_arrays(frame).items()
                pairs = copies + [(new, global_copies.get(name, new)) for name, new in new_globals]
                self._changed_arrays += [new for new, old in pairs if not are_equal(new, old)]
            return record_changes

        self.is_running, frame.f_trace_lines = True, False
        return record_changes

    def _get_global_arrays(self, frame: FrameType) -> dict[str, Array]:
        values = {name: frame.f_globals.get(name) for name in self._global_names}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


class _FollowingGraph(DependencyGraph):
    """Permits the effects that have stand-ins, and training in the statement that is followed."""

    def infer_call_effect(self, callee: DottedName) -> Effect | None:
        effect = super().infer_call_effect(callee)
        has_stand_in = has_loader_stand_in(callee) or effect in (Effect.PLOTTING, Effect.INPUT)
        return None if has_stand_in else effect

    def is_blocked(self, usage: NameUsage, module: Module, position: float) -> bool:
        effects = self.find_effects(usage, module, position) - {Effect.TRAINING}
        return find_blocking_effect(effects) is not None

    @contextmanager
    def allow_training(self, step: Step) -> Iterator[None]:
        effects = self.find_step_effects(step)
        training = effects & {Effect.TRAINING}
        effects -= training
        try:
            yield
        finally:
            effects |= training


class CallFollower:
    """Has an evaluator of its own, so that following leaves no state in the graded calls."""

    def __init__(
        self,
        graph: DependencyGraph,
        handouts: list[Module],
        scripts: Sequence[Module],
        source_map: SourceMap,
        data_files: DataFiles,
    ) -> None:
        self._graph, self._scripts, self._source_map = graph, scripts, source_map
        self._following_graph = _FollowingGraph(graph.resolver, is_injectable_name=lambda _: False)
        self._evaluator = Evaluator(self._following_graph, handouts)
        # By class. They are kept, since the step that creates an instance is executed only once.
        self._constructor_arguments: dict[str, dict[str, ObservedValue]] = {}
        self.data_files, self._loaders = data_files, DataLoaders(data_files)
        self._evaluator.importer = StandInImporter(
            graph.registry, handouts, self._evaluator.read_global, self._loaders
        )

    def follow_calls(self, entry: CallableEntry) -> list[ObservedCall]:
        """Return the calls of `entry`. Without any, return its globals at the end of its file."""
        steps = self._find_steps(entry.definition)
        bindings = self._find_injectable_bindings(entry)
        with redirect_stdout(None), redirect_stderr(None), _clear_command_line():
            calls = [self._follow_step(step, entry, bindings) for step in steps]
            if bindings and not any(call.arguments for call in calls):
                global_values = self._observe_globals(bindings, None)
                calls.append(ObservedCall(None, {}, self._select_certain(global_values, None)))
        if self._loaders.has_unknown_file:
            calls = [call._replace(lacks_data=not call.arguments) for call in calls]
        return calls if steps else calls + _find_optimizer_calls(entry)

    def follow_repeated_calls(self, entry: CallableEntry) -> list[ObservedCall]:
        """Return the first call of `entry` that gets an array which an earlier one has changed."""
        self.follow_calls(entry)  # so that a copy which precedes the first call is made before it
        bindings = self._find_injectable_bindings(entry)
        tracker = _MutationTracker([binding.name for binding in bindings])
        with redirect_stdout(None), redirect_stderr(None), _clear_command_line():
            for step in self._find_steps(entry.definition):
                if step.try_steps or not self._evaluator.are_conditions_met(step):
                    continue
                call = self._follow_step(step, entry, bindings, tracker)
                # An aborted step would be executed again, if a later one needs its result.
                if call.arguments or call.is_unfollowable:
                    return [call] if call.arguments and tracker.has_reuse else []
        return []

    def _find_steps(self, definition: Definition) -> list[Step]:
        steps = [*find_call_steps(self._graph, script, definition) for script in self._scripts] or [
            *self._iter_entry_points(script, definition) for script in self._scripts
        ]
        # The first calls use the course's weights, and the last ones are not drafts.
        del steps[MAX_FOLLOWED_CALLS // 2 : -MAX_FOLLOWED_CALLS // 2]
        return steps

    def _iter_entry_points(self, script: Module, definition: Definition) -> Iterator[Step]:
        """Yield a function such as `main` that leads to `definition`, although nothing calls it."""
        for name in (*ENTRY_POINT_NAMES, PurePosixPath(script.path).stem):
            function = self._graph.resolver.resolve_name(script, (name,))
            if (
                function
                and function.step in script.steps
                and isinstance(function.node, ast.FunctionDef)
                and len(function.node.args.args) == len(function.node.args.defaults)
                and function.step is not definition.step
                and definition.step in self._find_reachable_steps(function.step)
            ):
                yield function.step

    def _follow_step(
        self,
        step: Step,
        entry: CallableEntry,
        bindings: list[Binding],
        tracker: _MutationTracker | None = None,
    ) -> ObservedCall:
        """`step` leads to a call of `entry`, or defines an entry point that does."""
        location = step.cell.get_location(step.node.lineno)
        call_step = None if isinstance(step.node, ast.FunctionDef) else step
        entry_key = _get_code_key(entry.definition)
        forbidden_functions = self._find_forbidden_functions(step, entry)
        steps = {step, *self._find_reachable_steps(step)}
        loop_guard = TrainingLoopGuard(steps, _FunctionEntered)
        _seed_random_numbers(steps)
        arguments: dict[str, ObservedValue] = {}
        global_values: dict[Binding, ObservedValue] = {}

        def observe_globals() -> None:
            sys.settrace(loop_guard.get_frame_tracer)  # a global may need further statements
            try:
                global_values.update(self._observe_globals(bindings, step))
            finally:
                sys.settrace(intercept_call)

        def intercept_call(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal location
            if tracker and tracker.is_running:
                return None
            code_key = frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_code.co_name
            is_entry = code_key == entry_key and _is_graded_call(frame, entry)
            if entry.constructor and frame.f_code.co_name == "__init__":
                self._observe_constructor(frame, entry)
            if is_entry:
                sys.call_tracing(observe_globals, ())  # first, so that the tracker finds them
                if tracker and (trace_function := tracker.trace_call(frame)):
                    return trace_function
                arguments.update(_observe_arguments(frame, entry))
                caller = frame.f_back
                if caller and caller.f_lineno:
                    file = caller.f_code.co_filename
                    location = self._source_map.find_location(file, caller.f_lineno) or location
            if is_entry or code_key in forbidden_functions:
                raise _FunctionEntered
            return loop_guard.get_frame_tracer(frame, event, argument)

        previous_trace_function = sys.gettrace()
        sys.settrace(intercept_call)
        try:
            self._execute_step(step)
        except (_FunctionEntered, Exception, SystemExit) as error:
            # A bare `except` may have swallowed _FunctionEntered, so only `arguments` tells.
            if not arguments:
                error_info = self._source_map.describe_error(error)
                return ObservedCall(location, {}, {}, is_unfollowable=True, error=error_info)
        finally:
            sys.settrace(previous_trace_function)
        module = self._graph.registry.get_owner(step)
        roots = self._graph.find_read_bindings(step.usage, module, step.position, call_step)
        if self._is_uncertain(roots, module, call_step, entry.definition if tracker else None):
            return ObservedCall(location, {}, {}, is_unfollowable=True)
        global_values_by_name = self._select_certain(global_values, call_step)
        if _resets_random_state(self._scripts):
            arguments, global_values_by_name = (
                {name: value._replace(fingerprints=None) for name, value in values.items()}
                for values in (arguments, global_values_by_name)
            )
        constructor_arguments = (
            self._constructor_arguments.get(entry.name, {}) if entry.constructor else {}
        )
        return ObservedCall(
            location, arguments, global_values_by_name, constructor_arguments=constructor_arguments
        )

    def _observe_constructor(self, frame: FrameType, entry: CallableEntry) -> None:
        """Record the arguments of `frame`, an `__init__`, if it is that of the class of `entry`."""
        assert entry.constructor
        instance, names = next(iter(frame.f_locals.values()), None), entry.constructor.names
        if type(instance).__name__ == entry.name and {*names} <= {*frame.f_locals}:
            arguments = {name: observe_value(frame.f_locals[name]) for name in names}
            self._constructor_arguments[entry.name] = arguments

    def _execute_step(self, step: Step) -> None:
        if isinstance(step.node, ast.FunctionDef):
            module = self._graph.registry.get_owner(step)
            assert step.usage.deferred
            if self._following_graph.is_blocked(step.usage.deferred, module, MODULE_END):
                raise RuntimeError(f"{step.node.name} accesses a file without a stand-in")
            entry_point: Any = self._evaluator.read_definition(module, step.node.name)
            entry_point()
            return
        self._evaluator.discard_result(step)  # from following another function
        with self._following_graph.allow_training(step):
            result = self._evaluator.evaluate_step(step)
        if isinstance(result, CachedException):
            result.reraise()

    def _find_reachable_steps(self, step: Step) -> set[Step]:
        graph = self._graph
        roots = graph.find_read_bindings(step.usage, graph.registry.get_owner(step), step.position)
        return {*binding.steps for binding in graph.iter_reachable(roots)}

    def _find_forbidden_functions(self, step: Step, entry: CallableEntry) -> set[CodeKey]:
        """Return the functions in which `step` would train without ever calling `entry`."""
        training_steps = (
            other
            for other in self._find_reachable_steps(step)
            if (body := other.usage.deferred)
            and body.has_loop
            and body.has_decrement
            and entry.definition.step not in self._find_reachable_steps(other)
        )
        draft_steps = entry.module.history.get(entry.name, [])
        return {
            _get_code_key(Definition(other, other.node))
            for other in (*training_steps, *draft_steps)
            if isinstance(other.node, ast.FunctionDef)
            and entry.enclosing_function is not other.node
            and other is not entry.definition.step
        }

    def _is_uncertain(
        self,
        roots: list[Binding],
        module: Module,
        call_step: Step | None,
        executed: Definition | None = None,
    ) -> bool:
        def has_failed(step: Step) -> bool:
            return self._evaluator.has_raised(step)

        names = {
            *iter_uncertain_names(self._graph.resolver, module, call_step, has_failed, executed)
        }
        reachable = self._graph.iter_reachable(roots, call=call_step) if names else ()
        return any(binding.module is module and binding.name in names for binding in reachable)

    def _select_certain(
        self, values: dict[Binding, ObservedValue], call_step: Step | None
    ) -> dict[str, ObservedValue]:
        call_module = call_step and self._graph.registry.get_owner(call_step)
        return {
            binding.name: value
            for binding, value in values.items()
            if not self._is_uncertain(
                [binding], binding.module, call_step if binding.module is call_module else None
            )
        }

    def _find_injectable_bindings(self, entry: CallableEntry) -> list[Binding]:
        """Return the globals that the judge may set, unless one name is read at two positions."""
        graph = self._graph
        roots = graph.resolver.iter_bindings(entry.module, (entry.name,), MODULE_END)
        reachable = graph.iter_reachable(roots, is_leaf=graph.is_data)
        bindings = [
            binding
            for binding in reachable
            if binding.steps and graph.is_injectable(binding, binding.name in entry.free_variables)
        ]
        name_counts = Counter(binding.name for binding in bindings)
        return [binding for binding in bindings if name_counts[binding.name] == 1]

    def _observe_globals(
        self, bindings: list[Binding], running_step: Step | None
    ) -> dict[Binding, ObservedValue]:
        """Return the values during `running_step`, or else at the end of each file."""
        values = {}
        resolver = self._graph.resolver
        for binding in bindings:
            module, name, steps = binding
            with suppress(Exception, SystemExit):
                if steps == resolver.find_steps(module, name, MODULE_END):  # a function reads it
                    position = resolver.find_read_position(module, name, running_step)
                    value = self._evaluator.read_global(module, name)
                else:
                    position = steps[0].position + 1
                    value = self._evaluator.evaluate_name(module, name, position)
                step = resolver.find_steps(module, name, position)[0]
                location = step.cell.get_location(step.node.lineno)
                values[binding] = observe_value(value)._replace(location=location)
        return values


def load_drivers(graph: DependencyGraph, files: SourceFiles, module: Module) -> list[Module]:
    """Load the scripts that import `module`, unless it calls its functions itself."""
    registry, drivers = graph.registry, []
    callees = (callee for step in module.steps for callee in step.usage.calls)
    if any(graph.resolver.resolve_name(module, callee) for callee in callees):
        return []
    for path in files.find_importers(module.path)[:MAX_DRIVERS]:
        if path not in registry.modules and (content := files.read(path)):
            with suppress(LoadError, RecursionError):
                driver = Module(path, read_cells(path, content), is_main=True)
                registry.add_module(driver)
                drivers.append(driver)
    return drivers


@contextmanager
def _clear_command_line() -> Iterator[None]:
    """Let argparse give its defaults."""
    arguments, sys.argv = sys.argv, sys.argv[:1]
    try:
        yield
    finally:
        sys.argv = arguments


def _list_callees(steps: Iterable[Step]) -> list[DottedName]:
    usages = [*(step.usage, step.usage.deferred) for step in steps]
    return [*usage.calls for usage in usages if usage]


def _seed_random_numbers(steps: Iterable[Step]) -> None:
    """Make a random subset the same in each run, if there is one: `numpy.random` loads slowly."""
    if any("random" in callee for callee in _list_callees(steps)):
        np.random.seed(0)


def _resets_random_state(scripts: Sequence[Module]) -> bool:
    """Return whether X and y may be shuffled alike by seeding twice, which is not executed."""
    texts = (cell.text for script in scripts for cell in script.cells)
    return sum(len(re.findall(_RANDOM_STATE_PATTERN, text)) for text in texts) > 1


def _find_optimizer_calls(entry: CallableEntry) -> list[ObservedCall]:
    """Find where a function of the module passes `entry` to one of SciPy's optimizers."""
    return [
        ObservedCall(step.cell.get_location(node.lineno), {}, {}, is_by_optimizer=True)
        for step in entry.module.steps
        if step.usage.deferred and (entry.name,) in step.usage.deferred.reads
        for node, names in iter_optimizer_arguments(step)
        if (entry.name,) in names
    ]


def _get_code_key(definition: Definition) -> CodeKey:
    node = definition.node
    first_line = min(item.lineno for item in (node, *getattr(node, "decorator_list", ())))
    return definition.step.cell.code_filename, first_line, getattr(node, "name", "<lambda>")


def _is_graded_call(frame: FrameType, entry: CallableEntry) -> bool:
    """Of a function that takes activations, only the call of its composition is graded."""
    if not (entry.composition and (caller := frame.f_back)):
        return True
    call, filename = entry.composition.call, entry.composition.cell.code_filename
    lines = range(call.lineno, (call.end_lineno or call.lineno) + 1)
    return caller.f_code.co_filename == filename and caller.f_lineno in lines


def _observe_arguments(frame: FrameType, entry: CallableEntry) -> dict[str, ObservedValue]:
    variables, node = dict(frame.f_locals), entry.definition.node
    if (composition := entry.composition) and (caller := frame.f_back):
        for name in composition.variables:
            variables.pop(name, None)
            if name not in composition.rebound_variables:
                expression = composition.selections.get(name, name)
                variables[name] = eval(expression, caller.f_globals, caller.f_locals)
    vararg = node.args.vararg if isinstance(node, ast.FunctionDef | ast.Lambda) else None
    unnamed_values = iter(variables[vararg.arg] if vararg else ())
    return {
        name: observe_value(variables[name] if name in variables else next(unnamed_values, None))
        for name in entry.parameters.names
    }
