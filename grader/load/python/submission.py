"""Load a script or notebook as a `Program`."""

import ast
import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from grader.arrays import are_equal
from grader.load.cell import Cell
from grader.load.document import build_unreadable_error, read_cells
from grader.load.program import DataFiles, LoadRequest, ObservedCall, SourceFiles
from grader.load.python.call_sites import find_call_steps
from grader.load.python.callables import (
    CallableEntry,
    CallableIndex,
    Parameters,
    find_self_contained_statements,
    get_parameters,
)
from grader.load.python.composition import CALLEE_NAME, Composition
from grader.load.python.dependencies import DependencyGraph
from grader.load.python.evaluator import Evaluator
from grader.load.python.following import CallFollower, load_drivers
from grader.load.python.module import Module
from grader.load.python.registry import ModuleRegistry
from grader.load.python.resolver import MODULE_END, Definition, Resolver
from grader.load.python.siblings import add_sibling_functions
from grader.load.python.source_map import SourceMap

# The learner's paths are relative, so they cannot collide with a handout's.
_HANDOUT_DIRECTORY = "/handouts"


def load_program(entry: str, files: SourceFiles, load_request: LoadRequest) -> Submission:
    """Analyse the file `entry` and its imports, executing none of them. Raise `LoadError`."""
    content = files.read(entry)
    if content is None:
        raise build_unreadable_error(entry, "cannot be opened")
    try:
        entry_module = Module(entry, read_cells(entry, content), is_main=True)
        return Submission(entry_module, files, load_request)
    except RecursionError:
        raise build_unreadable_error(
            entry, "nests its statements or imports too deeply to follow"
        ) from None


class Submission(SourceMap):
    """A `Program` whose globals are evaluated on demand from source files."""

    def __init__(self, entry_module: Module, files: SourceFiles, load_request: LoadRequest) -> None:
        registry = ModuleRegistry(files, entry_module.path)
        registry.add_module(entry_module)
        graph = DependencyGraph(Resolver(registry), load_request.is_injectable_name)
        index = CallableIndex(graph, entry_module)
        add_sibling_functions(index, registry, files, entry_module, load_request.function_names)
        for class_name, method_name in load_request.layer_methods:
            index.add_layer_method(entry_module, class_name, method_name)

        self._scripts = [entry_module, *load_drivers(graph, files, entry_module)]
        if load_request.injectable_globals_pattern:
            index.link_functions(self._scripts)

        modules = registry.modules.values()
        super().__init__({cell.code_filename: cell for module in modules for cell in module.cells})
        self.functions = index.build_signatures()
        used_paths = {entry_module.path, *(function.location.file for function in self.functions)}
        self.syntax_errors = [
            *module.syntax_errors for module in modules if module.path in used_paths
        ]
        self._steps = [*module.steps for module in modules]
        self._entries = index.entries
        self._find_own_calls = index.find_own_calls
        self._instances: dict[Definition, tuple[object, object]] = {}  # with their last inputs
        self._graph, self._handouts = graph, _load_handouts(registry, load_request.handouts)
        self._evaluator = Evaluator(graph, self._handouts)
        self._follower: CallFollower | None = None
        # Not on demand, since a worker can ask for files only while it loads.
        self._reordered = _load_in_execution_order(entry_module, files, load_request)

    def list_statements(self, code_filename: str) -> list[ast.stmt]:
        statements = [(step.cell, step.node) for step in self._steps]
        statements += [
            *entry.composition.blocks for entry in self._entries.values() if entry.composition
        ]
        return [node for cell, node in statements if cell.code_filename == code_filename]

    def list_named_parameters(self, name: str) -> list[str]:
        return self._entries[name].named_parameters

    def is_linked(self, name: str) -> bool:
        """Return whether a call of `name` first runs other code of the program."""
        return bool(self._entries[name].composition or self._entries[name].predecessor)

    def has_call_sites(self, name: str) -> bool:
        definition = self._entries[name].definition
        return any(find_call_steps(self._graph, script, definition) for script in self._scripts)

    def follow_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        if not (self._follower and are_equal(self._follower.data_files, data_files)):
            self._follower = self._create_follower(data_files)
        calls = self._follower.follow_calls(self._entries[name])
        if (reordered := self._reordered) and name in reordered._entries:
            calls += [call for call in reordered.follow_calls(name, data_files) if call.arguments]
        return calls

    def follow_repeated_calls(self, name: str, data_files: DataFiles) -> list[ObservedCall]:
        if self._reordered:  # the cell that loads the data may have been run between the calls
            return []
        # A follower of its own, since the function changes the values that it has evaluated.
        return self._create_follower(data_files).follow_repeated_calls(self._entries[name])

    def _create_follower(self, data_files: DataFiles) -> CallFollower:
        return CallFollower(self._graph, self._handouts, self._scripts, self, data_files)

    def call(
        self, name: str, arguments: Sequence[object], injected_globals: Mapping[str, object]
    ) -> object:
        entry = self._entries[name]
        variables = dict(zip(entry.parameters.names, arguments, strict=False))
        if (composition := entry.composition) and composition.is_top_level:
            global_values = {name: variables[name] for name in composition.variables}
            injected_globals = {**injected_globals, **global_values}
        self._evaluator.prepare_call(injected_globals, self._find_own_calls(entry.definition))
        self._evaluator.apply_import_mutations(self._scripts[0])
        function = self._evaluate_callable(entry, arguments, injected_globals)
        names, _, positional_count = get_parameters(entry.definition)
        if len(arguments) > len(names):
            positional_count = len(arguments)  # `*args` accepts them, or Python raises TypeError
        keywords = dict(zip(names[positional_count:], arguments[positional_count:], strict=False))
        if entry.predecessor:
            predecessor = self._evaluate_callable(entry.predecessor, arguments, injected_globals)
            with suppress(Exception):  # its own parts report that
                # As in SciPy, each function gets its own copy of the point, but the same `args`.
                predecessor(copy.copy(arguments[0]), *arguments[1:])
        if composition:
            result = self._call_composition(composition, function, variables)
        else:
            result = function(*arguments[:positional_count], **keywords)
        if self._evaluator.definition_error:
            self._evaluator.definition_error.reraise()
        return result

    def _call_composition(
        self, composition: Composition, function: Any, variables: dict[str, Any]
    ) -> object:
        """Run the statements of `composition` on `variables`, and then its call of `function`."""
        keywords = {name: variables[name] for name in variables.keys() - composition.variables}
        result = variables | {CALLEE_NAME: partial(function, **keywords)}
        for cell, node in composition.blocks:
            variables = variables | result
            block = self._evaluator.define_function(composition.module, node, cell)
            result = block(*(variables[parameter.arg] for parameter in node.args.args))
        return result

    def evaluate_data_globals(
        self, name: str, injected_globals: Mapping[str, object]
    ) -> dict[str, object]:
        """Return the globals of the function `name` that differ from those after the whole file.

        They are injected, computed from injected ones, or changed after the learner's last call.
        """
        graph, entry, values = self._graph, self._entries[name], {}
        self._evaluator.prepare_call(injected_globals, self._find_own_calls(entry.definition))
        roots = graph.resolver.iter_bindings(entry.module, (entry.name,), MODULE_END)
        for binding in graph.iter_reachable(roots, is_leaf=graph.is_data):
            if injected_globals.keys() & {
                binding.name,
                *graph.find_injectable_dependencies(binding),
            } or (self._evaluator.is_written_after_call(binding.module, binding.name)):
                # An intermediate binding may be deleted, or be rebound to loaded data.
                with suppress(Exception):
                    values[binding.name] = self._evaluator.read_global(binding.module, binding.name)
        return {name: value for name, value in values.items() if not callable(value)}

    def rebuild_instance(
        self, name: str, instance: object, injected_globals: Mapping[str, object]
    ) -> object:
        """Return `instance`, or a new one if the method `name` has injected constructor values."""
        constructor = self._entries[name].constructor
        if constructor and injected_globals.keys() & constructor.names:
            return _create_instance(type(instance), constructor, injected_globals)
        return instance

    def _evaluate_callable(
        self,
        entry: CallableEntry,
        arguments: Sequence[object],
        injected_globals: Mapping[str, object],
    ) -> Any:
        if entry.enclosing_function:
            statements = find_self_contained_statements(entry.enclosing_function)
            cell = entry.definition.step.cell
            return self._evaluator.execute_statements(entry.module, statements, cell)[entry.name]
        value = self._evaluator.read_definition(entry.module, entry.name)
        if entry.constructor:
            # A repeated call uses the same instance, and so sees the state that the last one left.
            inputs = [list(arguments), dict(injected_globals)]
            instance, last_inputs = self._instances.get(entry.definition, (None, None))
            if type(instance) is not value or not are_equal(inputs, last_inputs):
                instance = _create_instance(value, entry.constructor, injected_globals)
            self._instances[entry.definition] = instance, inputs
            value = instance
        return getattr(value, entry.method_name) if entry.method_name else value


def _load_in_execution_order(
    module: Module, files: SourceFiles, load_request: LoadRequest
) -> Submission | None:
    """Return a notebook in the order in which its cells were last run, if that is another one."""
    cells = [cell for cell in module.cells if cell.execution_count]
    ordered_cells = sorted(cells, key=lambda cell: cell.execution_count or 0)
    if ordered_cells == cells:
        return None
    return Submission(Module(module.path, ordered_cells, is_main=True), files, load_request)


def _load_handouts(registry: ModuleRegistry, sources: Mapping[str, str]) -> list[Module]:
    handouts = []
    for name, text in sources.items():
        if name.endswith(".py"):
            path = f"{_HANDOUT_DIRECTORY}/{name}"
            handout = Module(path, [Cell(path, None, text)])
            registry.add_handout(handout)
            handouts.append(handout)
    return handouts


def _create_instance(
    cls: Any, constructor: Parameters, injected_globals: Mapping[str, object]
) -> object:
    keywords = {
        name: injected_globals[name] for name in constructor.names if name in injected_globals
    }
    if all(name in keywords or name in constructor.defaults for name in constructor.names):
        return cls(**keywords)
    # The judge has no constructor arguments for a stateless method, such as an activation function.
    return object.__new__(cls)
