"""Resolve a global name to the steps that assign it, and to the function that it refers to."""

import ast
import builtins
import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from grader.load.python.module import Module, Step
from grader.load.python.parsing import InvalidStatement
from grader.load.python.registry import ModuleRegistry
from grader.load.python.usage import DottedName, FunctionNode, get_dotted_name
from grader.load.python.writes import WriteIndex

# The position after the last step. A function that is never called reads globals from there.
MODULE_END = math.inf
# Each alias in a chain such as `x = np.asarray(x)` takes five stack frames to resolve.
_MAX_RESOLUTION_DEPTH = 20


class Binding(NamedTuple):
    """A global, as seen from one position in its module."""

    module: Module
    name: str
    steps: tuple[Step, ...]  # those that may have assigned it, latest first


class Definition(NamedTuple):
    """A function or class in the learner's code."""

    step: Step
    node: FunctionNode | ast.ClassDef | InvalidStatement
    bound_argument_count: int = 0  # leading parameters set by `partial`, or `self`
    bound_keywords: tuple[str, ...] = ()  # parameters that `partial` sets by keyword


class Resolver:
    """Resolves names statically, following imports and aliases between modules."""

    def __init__(self, registry: ModuleRegistry) -> None:
        self.registry = registry
        self._definitions: dict[Step, Definition | None] = {}
        self._resolution_depth = 0
        self._find_rebinding_position = cache(self._compute_rebinding_position)
        self.get_write_index = cache(self._build_write_index)

    def find_steps(self, module: Module, name: str, position: float) -> tuple[Step, ...]:
        """Return the steps that may give `name` its value at `position`, latest first.

        If no earlier step assigns it, later ones are used, because cells can run in any order.
        """
        if position != MODULE_END:
            earlier_steps = tuple(module.iter_reaching_steps(name, position))
            if earlier_steps or hasattr(builtins, name):
                return earlier_steps
        last_steps = module.iter_reaching_steps(name, self._find_rebinding_position(module, name))
        return tuple(step for step in last_steps if step.position != position)

    def iter_writes(self, module: Module, name: str, position: float) -> Iterator[Step]:
        """Extend `find_steps` by the steps that change `name` indirectly, and all earlier ones."""
        history = self.get_write_index(module).history.get(name, [])
        is_assigned = history and history[0].position < position
        end = position
        if position == MODULE_END or not (is_assigned or hasattr(builtins, name)):
            end = self._find_rebinding_position(module, name)
        indices = reversed(range(bisect_left(history, end, key=lambda step: step.position)))
        return (history[index] for index in indices if history[index].position != position)

    def find_read_position(self, module: Module, name: str, call: Step | None) -> float:
        """Return the position at which function bodies read `name` during the step `call`."""
        if call is None or self.registry.get_owner(call) is not module:
            return MODULE_END
        # The step may be a `main()` that sets the global before it makes the call.
        return call.position + (name in self.get_write_index(module).call_writes[call])

    def _build_write_index(self, module: Module) -> WriteIndex:
        return WriteIndex(module, partial(self._resolve_local_definition, module), self._is_library)

    def _is_library(self, step: Step) -> bool:
        return step.imported is not None and not self.registry.is_submitted(step.imported)

    def _resolve_local_definition(
        self, module: Module, dotted_name: DottedName, position: float
    ) -> ast.AST | None:
        if dotted_name[0] not in module.history:
            return None
        definition = self.resolve_name(module, dotted_name, position)
        if definition is None:
            return None
        # An imported class counts too, since its methods mutate this module's instances.
        is_local = self.registry.get_owner(definition.step) is module
        return definition.node if is_local or isinstance(definition.node, ast.ClassDef) else None

    def iter_bindings(
        self, module: Module, dotted_name: DottedName, position: float
    ) -> Iterator[Binding]:
        """Yield the binding of `dotted_name`, then the bindings that its imports refer to."""
        pending = [(module, dotted_name, position)]
        visited = set()
        while pending:
            module, dotted_name, position = pending.pop()
            name, attributes = dotted_name[0], dotted_name[1:]
            binding = Binding(module, name, self.find_steps(module, name, position))
            if binding in visited:
                continue
            visited.add(binding)
            yield binding
            for step in binding.steps:
                target = step.imported and self.registry.resolve_import(step.imported, attributes)
                if target:
                    pending.append((*target, MODULE_END))

    def resolve_name(
        self, module: Module, dotted_name: DottedName, position: float = MODULE_END
    ) -> Definition | None:
        """Return the learner's function or class that `dotted_name` refers to at `position`."""
        for binding in self.iter_bindings(module, dotted_name, position):
            for step in binding.steps:
                if step.is_mutation_of(binding.name):  # as in `cost.call_count = 0`
                    creating_step = binding.module.get_creating_step(binding.name, step)
                    return self.resolve_step(creating_step) if creating_step else None
                if not step.imported and (definition := self.resolve_step(step)):
                    return definition
        return None

    def resolve_step(self, step: Step) -> Definition | None:
        """Return the learner's function or class that `step` defines, imports or aliases."""
        if step not in self._definitions:
            self._definitions[step] = None  # terminates a cycle of aliases
            self._resolution_depth += 1
            if self._resolution_depth == _MAX_RESOLUTION_DEPTH:
                # In file order, each step finds those that it refers to in the cache.
                for earlier_step in self.registry.get_owner(step).steps[: step.position]:
                    self.resolve_step(earlier_step)
            self._definitions[step] = self._compute_definition(step)
            self._resolution_depth -= 1
        return self._definitions[step]

    def _compute_definition(self, step: Step) -> Definition | None:
        if step.imported:
            target = self.registry.resolve_import(step.imported)
            return self.resolve_name(*target) if target else None
        match step.node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() as node:
                return Definition(step, node)
            case InvalidStatement() as node if node.parameters is not None:
                return Definition(step, node)
            case ast.Assign([ast.Name(), *_], value) | ast.AnnAssign(ast.Name(), _, value) if value:
                return self._resolve_expression(step, value)
        return None

    def _resolve_expression(self, step: Step, expression: ast.expr) -> Definition | None:
        match expression:
            case ast.Lambda():
                return Definition(step, expression)
            case ast.Name() | ast.Attribute():
                dotted_name = get_dotted_name(expression)
                module = self.registry.get_owner(step)
                definition = self.resolve_name(module, dotted_name, step.position)
                if definition and len(dotted_name) > 1 and dotted_name[0] in definition.step.names:
                    return None  # `size = Config.size` reads an attribute; it is not an alias
                return definition
            case ast.Call():
                return self._resolve_call(step, expression)
        return None

    def _resolve_call(self, step: Step, call: ast.Call) -> Definition | None:
        """Resolve the result of a decorator, a factory, `partial`, or a library's wrapper."""
        wrapped = self._resolve_expression(step, call.args[0]) if call.args else None
        if factory := self._resolve_expression(step, call.func):
            returned_function = _find_returned_function(factory.node)
            if returned_function is None:
                return None
            return wrapped or Definition(factory.step, returned_function)
        callee_name = get_dotted_name(call.func)[-1]
        if wrapped and callee_name == "partial":
            keywords = (keyword.arg or "" for keyword in call.keywords)
            return wrapped._replace(
                bound_argument_count=wrapped.bound_argument_count + len(call.args) - 1,
                bound_keywords=(*wrapped.bound_keywords, *keywords),
            )
        if len(call.args) == 1 or callee_name == "frompyfunc":
            return wrapped  # as in `np.vectorize(f)` or `np.frompyfunc(f, 1, 1)`
        return None

    def _compute_rebinding_position(self, module: Module, name: str) -> float:
        """Return where a function's name is reused for a value, as in `cost = cost(X, y)`.

        Function bodies see the name as it was before that position. The same applies to an imported
        or built-in name that a function body calls. Return `MODULE_END` if there is no such reuse.
        """
        position = MODULE_END
        for step in reversed(module.history.get(name, [])):
            if self.resolve_step(step):
                return position
            if self._is_import_or_alias(step):
                is_called = any(callee[0] == name for callee in module.deferred_calls)
                return position if is_called else MODULE_END
            if name in step.usage.bound_names or isinstance(step.node, InvalidStatement):
                position = step.position
        is_called_builtin = (name,) in module.deferred_calls and hasattr(builtins, name)
        return position if is_called_builtin else MODULE_END

    def _is_import_or_alias(self, step: Step) -> bool:
        """Return whether `step` is an import, or an alias such as `exp = np.exp`."""
        match step.node:
            case ast.Assign(_, ast.Name() | ast.Attribute() as value):
                history = self.registry.get_owner(step).history.get(get_dotted_name(value)[0], [])
                return any(assignment.imported for assignment in history)
        return step.imported is not None


def _find_returned_function(factory: ast.AST) -> FunctionNode | None:
    match factory:
        case ast.FunctionDef(body=[*_, ast.Return(ast.Lambda() as function)]):
            return function
        case ast.FunctionDef(body=[*body, ast.Return(ast.Name(name))]):
            for node in body:
                if isinstance(node, ast.FunctionDef) and node.name == name:
                    return node
    return None
