"""Evaluate a global when it is first read, by executing only the steps that assign it.

Python looks a name up in the built-ins if the globals lack it. Each module starts with empty
globals and a `__builtins__` mapping that evaluates any missing name, so a step whose result is
never read is never executed. A step that loads data, plots, trains or reads input is not executed
even then: reading its result raises `UnresolvedNameError`.

While a step executes, its module's globals have the values of the step's position. During a graded
call they have those of the learner's own last call, or else those at the end of the file.
"""

import ast
import builtins
import copy
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from types import CodeType, ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from grader.arrays import are_equal
from grader.load.cell import Cell
from grader.load.program import ErrorInfo
from grader.load.python.dependencies import DependencyGraph, Effect, find_blocking_effect
from grader.load.python.errors import UnresolvedNameError
from grader.load.python.importer import Importer
from grader.load.python.module import CONDITION_NAME, Module, Step
from grader.load.python.parsing import InvalidStatement, describe_syntax_error
from grader.load.python.resolver import MODULE_END, Binding
from grader.load.python.usage import NameUsage, get_dotted_name
from grader.load.python.values import Snapshot

type Namespace = dict[str, Any]

# The interpreter reads these from `__builtins__` directly, and may bypass `__missing__`.
_PRELOADED_BUILTINS = ("__build_class__", "getattr", "iter")
_MODULE_ATTRIBUTES = ("__builtins__", "__name__", "__file__")
_MAX_NAMES_IN_MESSAGE = 3
# The stack frames between the read of a global and the step that assigns it, with a margin.
_FRAMES_PER_STEP = 16
_ENTER_FUNCTION_NAME = "enter context"  # the space prevents a collision with an identifier
_NUMBA_DECORATORS = ("jit", "njit", "vectorize", "guvectorize")


class OwnCalls(NamedTuple):
    """The learner's calls of the graded function."""

    steps: tuple[Step, ...] = ()
    # The globals that the function itself changes. The calls are not repeated to compute those.
    state_names: frozenset[str] = frozenset()

    @property
    def last_step(self) -> Step | None:
        return self.steps[-1] if self.steps else None


class _LazyNamespace(dict[str, Any]):
    """A namespace that calls `evaluate_name` for each name that it lacks."""

    def __init__(self, evaluate_name: Callable[[str], object], values: Namespace) -> None:
        super().__init__(values)
        self._evaluate_name = evaluate_name

    def __missing__(self, name: str) -> object:
        return self._evaluate_name(name)


class CachedException:
    """An exception that can be raised repeatedly without its traceback growing."""

    def __init__(self, error: Exception) -> None:
        self._error = error
        self._traceback = error.__traceback__
        self.is_unresolved = isinstance(error, UnresolvedNameError)

    def is_instance_of(self, class_names: set[str]) -> bool:
        return any(cls.__name__ in class_names for cls in type(self._error).__mro__)

    def reraise(self) -> NoReturn:
        raise self._error.with_traceback(self._traceback)


class _UnresolvedValue:
    """Replaces a default argument whose evaluation raised `error`. Any use raises it again."""

    def __init__(self, error: Exception) -> None:
        self._exception = CachedException(error)

    def _reraise(self, *_: object, **__: object) -> NoReturn:
        self._exception.reraise()

    __getattr__ = __getitem__ = __setitem__ = __call__ = __iter__ = __len__ = __bool__ = _reraise
    __array__ = __float__ = __int__ = __index__ = __neg__ = __lt__ = __gt__ = _reraise
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __pow__ = __matmul__ = _reraise
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __rmatmul__ = _reraise


class Evaluator:
    """The run-time state of a submission: its modules' globals, and the result of each step."""

    def __init__(self, graph: DependencyGraph, handouts: list[Module]) -> None:
        # Set if the current call needed a function or statement that could not be compiled or
        # defined. It is kept here because the learner's code may catch the exception.
        self.definition_error: CachedException | None = None
        self._graph = graph
        self._resolver = graph.resolver
        self._registry = graph.registry
        self._handouts = handouts
        self.importer = Importer(graph.registry, handouts, self.read_global)
        self._injected_globals: Mapping[str, object] = {}
        self._results: dict[Step, Namespace | CachedException] = {}
        self._namespaces: dict[Module, Namespace] = {}
        self._snapshots: dict[Step, Snapshot] = {}
        self._functions: dict[ast.FunctionDef, object] = {}
        self._own_calls = OwnCalls()
        self._step_readers: dict[Module, Callable[[str], object] | None] = {}
        self._thread_lock = threading.RLock()
        self._compile_step = cache(_compile_step)

    def prepare_call(self, injected_globals: Mapping[str, object], own_calls: OwnCalls) -> None:
        """Set `injected_globals`, and discard the values that differ for the next call.

        All others are kept, so that state which a function leaves behind affects its next call.
        """
        old_globals, old_call = self._injected_globals, self._own_calls.last_step
        self._injected_globals, self._own_calls = injected_globals, own_calls
        self.definition_error = None
        stale_names = {*injected_globals, *old_globals}
        if changed_names := frozenset(
            name
            for name in stale_names
            if not are_equal(old_globals.get(name), injected_globals.get(name))
        ):
            dependent_names, dependent_steps = self._graph.find_dependents(changed_names)
            stale_names |= dependent_names
            for step in dependent_steps:
                self._results.pop(step, None)
        for module, namespace in self._namespaces.items():
            for name in list(namespace):
                if name in stale_names or self._is_written_between(
                    module, name, old_call, own_calls.last_step
                ):
                    del namespace[name]

    def apply_import_mutations(self, module: Module) -> None:
        """Execute the steps of `module` that change another module, such as `config.eps = 0`."""
        for name, imported in self._resolver.get_write_index(module).mutated_imports.items():
            with suppress(Exception):
                value = self.read_global(module, name)
                is_module = isinstance(value, ModuleType)
                source = imported.extend_module(*filter(None, [imported.attribute]))
                if is_module and (target := self._registry.get_module(source)):
                    self._get_globals(target).update(
                        (key, item)
                        for key, item in vars(value).items()
                        if not key.startswith("__") and key not in self._injected_globals
                    )

    def read_global(self, module: Module, name: str) -> object:
        """Return the value of `name` as the functions of `module` see it."""
        # The learner's threads take turns. The main thread may be waiting for them in a step.
        is_main_thread = threading.current_thread() is threading.main_thread()
        with nullcontext() if is_main_thread else self._thread_lock:
            namespace = self._get_globals(module)
            if name not in namespace:
                if read_in_step := self._step_readers.get(module):
                    namespace[name] = read_in_step(name)
                else:
                    call = self._own_calls.last_step
                    position = self._resolver.find_read_position(module, name, call)
                    namespace[name] = self.evaluate_name(module, name, position)
                self._preload_numba_globals(module, name, namespace[name])
            return namespace[name]

    def read_definition(self, module: Module, name: str) -> object:
        """Return the last function or class that `module` binds to `name`."""
        value = self.evaluate_name(module, name, MODULE_END)
        self._preload_numba_globals(module, name, value)
        return value

    def _preload_numba_globals(self, module: Module, name: str, value: object) -> None:
        is_compiled = type(value).__module__.startswith("numba.")
        if is_compiled and (definition := self._resolver.resolve_name(module, (name,))):
            self._preload_globals(definition.step, definition.step.usage.deferred)

    def _preload_globals(self, step: Step, usage: NameUsage | None) -> None:
        """Evaluate the globals of `usage` for a library that inspects `__globals__` itself."""
        for name, *_ in usage.reads if usage else ():
            with suppress(Exception):
                self.read_global(self._registry.get_owner(step), name)

    def is_written_after_call(self, module: Module, name: str) -> bool:
        """Return whether the global `name` changes after the learner's last call."""
        return self._is_written_between(module, name, self._own_calls.last_step, None)

    def _is_written_between(
        self, module: Module, name: str, first_call: Step | None, second_call: Step | None
    ) -> bool:
        if first_call is second_call:
            return False
        last_writes = {
            next(self._iter_writes(module, name, position), None)
            for position in (
                self._resolver.find_read_position(module, name, first_call),
                self._resolver.find_read_position(module, name, second_call),
            )
        }
        return len(last_writes) > 1

    def execute_statements(
        self, module: Module, statements: list[ast.stmt], cell: Cell
    ) -> Namespace:
        """Execute `statements` of `cell` in a copy of the globals of `module`, and return it."""
        namespace = dict(self._get_globals(module))
        exec(_compile_statements(statements, cell), namespace)
        return namespace

    def define_function(self, module: Module, node: ast.FunctionDef, cell: Cell) -> Any:
        """Return the function `node` with the globals of `module`, without binding its name."""
        if node not in self._functions:
            namespace: Namespace = {}
            exec(_compile_statements([node], cell), self._get_globals(module), namespace)
            self._functions[node] = namespace[node.name]
        return self._functions[node]

    def _get_globals(self, module: Module) -> Namespace:
        if module not in self._namespaces:
            self._namespaces[module] = self._create_namespace(module)
        return self._namespaces[module]

    def _create_namespace(self, module: Module) -> Namespace:
        preloaded = {
            name: getattr(builtins, name)
            for name in _PRELOADED_BUILTINS
            if name not in module.history
        }
        preloaded["__import__"] = self.importer.create_import_function(module.path)
        preloaded[_ENTER_FUNCTION_NAME] = _enter_context
        return {
            "__builtins__": _LazyNamespace(lambda name: self.read_global(module, name), preloaded),
            "__name__": "__main__",
            "__file__": module.path,
        }

    def evaluate_name(self, module: Module, name: str, position: float) -> object:
        """Return the value of `name` at `position`: injected, assigned by a step, or a fallback."""
        steps = self._resolver.find_steps(module, name, position)
        if (
            name in self._injected_globals
            and module not in self._handouts
            and self._graph.is_injectable(Binding(module, name, steps), has_any_name=True)
        ):
            return self._injected_globals[name]
        if _is_read_before_assignment(steps, position):
            with suppress(KeyError):  # as with `e` between `from numpy import *` and `e = 0.1`
                return self.importer.read_star_import(module, name, is_numeric_only=True)
        first_exception = None
        snapshots: list[Snapshot] = []  # of later steps that may mutate the value through an alias
        for step in self._iter_writes(module, name, position):
            is_last_candidate = not steps or step is steps[-1]
            if not self._is_branch_taken(step, name, is_last_candidate):
                continue
            if name in step.usage.deleted_names and isinstance(step.node, ast.Delete):
                break
            result = self.evaluate_step(step)
            if isinstance(result, CachedException):
                if name not in step.names:
                    continue
                if isinstance(step.node, InvalidStatement | ast.FunctionDef):
                    self.definition_error = result
                    result.reraise()
                if not step.is_in_try:
                    result.reraise()
                first_exception = first_exception or result
            elif name in result:
                value = result[name]
                for snapshot in reversed(snapshots):
                    value = snapshot.copy_value(value, is_mutable=False)
                return value
            elif step in self._snapshots and name in self._get_mutations(step):
                snapshots.append(self._snapshots[step])
        with suppress(KeyError):
            return self.importer.read_fallback(module, name)
        if first_exception:
            first_exception.reraise()
        raise self.importer.build_undefined_name_error(module, name)

    def _iter_writes(self, module: Module, name: str, position: float) -> Iterator[Step]:
        """Yield the steps that determine `name` at `position`, latest first."""
        index = self._resolver.get_write_index(module)
        is_state = name in self._own_calls.state_names
        # Without a call, a function is assumed to run before its globals are reused or deleted.
        ignores_reuse = position == MODULE_END and name in module.history
        for step in self._resolver.iter_writes(module, name, position):
            if name not in step.names:
                is_reuse = name in step.usage.loop_variables | step.usage.deleted_names
                if is_reuse and ignores_reuse and not hasattr(builtins, name):
                    continue
                if is_state and name in index.call_writes[step] and step in self._own_calls.steps:
                    continue
            yield step

    def _get_mutations(self, step: Step) -> set[str]:
        index = self._resolver.get_write_index(self._registry.get_owner(step))
        return index.mutations.get(step, set())

    def _is_branch_taken(self, step: Step, name: str, is_last_candidate: bool) -> bool:
        """Return whether the `if` and `try` statements that enclose `step` would execute it."""
        if not self.are_conditions_met(step):
            return False
        if not is_last_candidate and any(map(self._has_failed, step.guards)):
            return False
        if not step.try_steps:
            return True
        if is_last_candidate and not hasattr(builtins, name):
            return True  # only this `except` clause can define the name
        for try_step in step.try_steps:
            is_relevant = try_step.is_existence_check or name in try_step.names
            if is_relevant and self.are_conditions_met(try_step):
                result = self.evaluate_step(try_step)
                if isinstance(result, CachedException):
                    # The latest clause is tried first, so it also takes an error that none names.
                    return not any(map(result.is_instance_of, step.handled_names[:-1]))
        return False

    def _has_failed(self, step: Step) -> bool:
        """Return whether `step` raises, for another reason than data that is not loaded."""
        if not self.are_conditions_met(step):
            return False
        result = self.evaluate_step(step)
        return isinstance(result, CachedException) and not result.is_unresolved

    def are_conditions_met(self, step: Step) -> bool:
        for test, expected in step.conditions:
            result = self.evaluate_step(test)
            # A test that cannot be evaluated, such as one on loaded data, is assumed to be true.
            actual = True if isinstance(result, CachedException) else result[CONDITION_NAME]
            if actual != expected:
                return False
        return True

    def discard_result(self, step: Step) -> None:
        self._results.pop(step, None)

    def has_raised(self, step: Step) -> bool:
        return isinstance(self._results.get(step), CachedException)

    def evaluate_step(self, step: Step) -> Namespace | CachedException:
        """Return the values that `step` assigns, or its exception. Execute it at most once."""
        if step not in self._results:
            # Earliest first, so that a table filled by many statements needs no deep recursion.
            for pending_step in reversed(self._find_pending_mutations(step)):
                self._store_result(pending_step)
        return self._results[step]

    def _find_pending_mutations(self, step: Step) -> list[Step]:
        """Return `step` and the unexecuted steps whose value it updates, latest first."""
        steps = [step]
        if len(step.names) != 1:
            return steps
        (name,) = step.names
        module = self._registry.get_owner(step)
        while name in steps[-1].usage.mutated_names or (name,) in steps[-1].usage.reads:
            previous = next(module.iter_reaching_steps(name, steps[-1].position), None)
            if previous is None or not previous.is_unconditional or previous in self._results:
                break
            steps.append(previous)
        return steps

    def _store_result(self, step: Step) -> None:
        # A step that depends on itself finds this entry while it is executing.
        message = f"{step.cell.format_line_reference(step.node.lineno)} needs its own result"
        self._results[step] = CachedException(NameError(message))
        self._snapshots.pop(step, None)
        # Python executes steps in sequence, so their nesting here must not count as recursion.
        sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES_PER_STEP)
        try:
            self._results[step] = self._execute_step(step)
        except Exception as error:
            self._results[step] = self._skip_mutation(step, error) or CachedException(error)
        except BaseException:
            del self._results[step]
            raise
        finally:
            with suppress(RecursionError):  # raised if the stack is deeper than the new limit
                sys.setrecursionlimit(sys.getrecursionlimit() - _FRAMES_PER_STEP)

    def _skip_mutation(self, step: Step, error: Exception) -> Namespace:
        """Return the unmodified lists and dicts if `step` mutates only those and was not executed.

        After `config["data"] = load(...)`, the other entries of `config` remain usable.
        """
        if not isinstance(error, UnresolvedNameError):
            return {}
        values = {}
        module = self._registry.get_owner(step)
        for name in filter(step.is_mutation_of, step.names):
            with suppress(Exception):
                values[name] = self.evaluate_name(module, name, step.position)
        are_containers = all(isinstance(values.get(name), list | dict) for name in step.names)
        return values if are_containers else {}

    def _execute_step(self, step: Step) -> Namespace:
        if step.imported:
            value = self.importer.import_value(step.imported, step.is_in_try)
            return dict.fromkeys(step.names, value)
        if isinstance(step.node, InvalidStatement):
            raise UnresolvedNameError(step.node.error_info)
        _reject_effects(step, self._graph.find_step_effects(step))
        module = self._registry.get_owner(step)
        code, defaults = self._compile_step(step)
        snapshot, mutated_names = Snapshot(), self._get_mutations(step)
        mutated_imports = self._resolver.get_write_index(module).mutated_imports

        def read_in_step(name: str) -> object:
            value = self.evaluate_name(module, name, step.position)
            if name in mutated_imports and not isinstance(value, np.ndarray):
                return value  # its own module must see the change
            # Mutate a copy: an earlier step may be executed later, and must see the original.
            return snapshot.copy_value(value) if name in mutated_names else value

        with self._replace_globals(module, read_in_step) as namespace:
            self._preload_globals(step, _find_inspected_usage(step))
            for variable, expression in defaults.items():
                namespace[variable] = self._evaluate_default(step, expression, namespace)
            try:
                exec(code, namespace)
            except KeyError as error:
                # If it escaped from the lookup of a global, Python would convert it to a NameError.
                location = step.cell.get_location(step.node.lineno)
                error_info = ErrorInfo("exception", f"KeyError: {error}", [location])
                raise UnresolvedNameError(error_info) from None
            except SystemExit:
                if (
                    step.usage.bound_names
                ):  # otherwise a call such as `sys.exit(main())` is complete
                    raise
            if mutated_names:
                self._snapshots[step] = snapshot
            return dict(namespace)

    @contextmanager
    def _replace_globals(
        self, module: Module, read_name: Callable[[str], object]
    ) -> Iterator[Namespace]:
        """Within the block, `read_name` provides the globals of `module` and of its functions."""
        namespace = self._get_globals(module)
        outer_values, outer_reader = dict(namespace), self._step_readers.get(module)
        for name in outer_values.keys() - _MODULE_ATTRIBUTES:
            del namespace[name]
        self._step_readers[module] = read_name
        try:
            yield namespace
        finally:
            self._step_readers[module] = outer_reader
            for name in namespace.keys() - _MODULE_ATTRIBUTES:
                del namespace[name]
            namespace |= outer_values

    def _evaluate_default(self, step: Step, expression: ast.expr, scope: Namespace) -> object:
        """Evaluate a default argument, deferring any error: a call may not use the default."""
        module = self._registry.get_owner(step)
        try:
            effects = self._graph.find_effects(NameUsage([expression]), module, step.position)
            _reject_effects(step, effects)
            return eval(compile(ast.Expression(expression), step.cell.code_filename, "eval"), scope)
        except Exception as error:
            return _UnresolvedValue(error)


def _is_read_before_assignment(steps: tuple[Step, ...], position: float) -> bool:
    """Return whether `steps` come after `position`, and define no function."""
    return bool(steps) and steps[-1].position > position and not steps[0].usage.deferred


def _enter_context(manager: Any) -> object:
    return manager.__enter__() if hasattr(manager, "__enter__") else manager


def _reject_effects(step: Step, effects: set[Effect]) -> None:
    """Raise `UnresolvedNameError` if one of `effects` prevents the execution of `step`."""
    effect = find_blocking_effect(effects)
    if effect is None:
        return
    subject = " and ".join(f"`{name}`" for name in sorted(step.names)[:_MAX_NAMES_IN_MESSAGE])
    verb = "come" if len(step.names) > 1 else "comes"
    if isinstance(step.node, ast.FunctionDef):
        subject = f"A default argument of {subject}"
    line = step.cell.format_line_reference(step.node.lineno)
    message = (
        f"{subject} {verb} from {effect.value} on {line}, which the grader does not run."
        " Pass what the function needs as an argument."
    )
    raise UnresolvedNameError(ErrorInfo("undefined-name", message, []))


def _compile_step(step: Step) -> tuple[CodeType, dict[str, ast.expr]]:
    """Compile `step`, with a variable in place of each non-constant default argument.

    Return the code and the expression for each variable, which the caller must evaluate first.
    """
    node, defaults = step.node, {}
    if isinstance(node, ast.FunctionDef):
        node = copy.copy(node)
        node.args = copy.copy(node.args)
        node.args.defaults = list(node.args.defaults)
        for index, default in enumerate(node.args.defaults):
            if not isinstance(default, ast.Constant):
                variable = f"default {index}"  # the space prevents a collision with an identifier
                defaults[variable] = default
                node.args.defaults[index] = ast.copy_location(ast.Name(variable), default)
    elif isinstance(node, ast.Assign) and step.is_context_entry:
        entry = ast.copy_location(ast.Call(ast.Name(_ENTER_FUNCTION_NAME), [node.value]), node)
        node = ast.fix_missing_locations(ast.copy_location(ast.Assign(node.targets, entry), node))
    if _calls_numba(step):
        _remove_numba_caching(node)
    return _compile_statements([node], step.cell), defaults


def _find_inspected_usage(step: Step) -> NameUsage | None:
    """Return the code that a decorator of `step` inspects: annotations, or a body to compile."""
    if isinstance(step.node, ast.ClassDef) and step.node.decorator_list:
        fields = (node.annotation for node in step.node.body if isinstance(node, ast.AnnAssign))
        return NameUsage(fields)
    return step.usage.deferred if _calls_numba(step) else None


def _calls_numba(step: Step) -> bool:
    return any(
        callee[-1] in _NUMBA_DECORATORS and callee[0] not in ("np", "numpy")
        for callee in step.usage.calls
    )


def _remove_numba_caching(statement: ast.stmt) -> None:
    """Remove `cache=True`, with which Numba needs a source file and a writable directory."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and get_dotted_name(node.func)[-1] in _NUMBA_DECORATORS:
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "cache"]


def _compile_statements(statements: list[ast.stmt], cell: Cell) -> CodeType:
    try:
        code: CodeType = compile(ast.Module(statements, []), cell.code_filename, "exec")
    except SyntaxError as error:
        raise UnresolvedNameError(describe_syntax_error(cell, error)) from None
    return code
