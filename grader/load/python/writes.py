"""Find the globals that a step changes without assigning them by name.

It can do so through an alias (`row = table[0]; row.append(1)`), through the learner's functions and
decorators, as a loop variable, or with `del`. The analysis may report too much, because the
evaluator only executes the step to find out, and keeps the earlier value if that fails.
"""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from grader.load.python.module import Import, Module, Step
from grader.load.python.usage import (
    MUTATING_METHODS,
    DottedName,
    NameUsage,
    get_dotted_name,
    get_parameter_names,
    get_root_name,
)

# Calls whose result may share memory with their receiver or arguments.
_ALIASING_CALLS = frozenset(
    {"reshape", "ravel", "view", "transpose", "squeeze", "asarray", "swapaxes", "split", "hsplit"}
    | {"get", "setdefault", "values", "items", "zip", "enumerate", "reversed", "list", "tuple"}
    | {"dict", "copy", "SimpleNamespace", "nditer"}
)
_SCALAR_ATTRIBUTES = ("shape", "size", "ndim", "dtype")


@dataclass
class Writes:
    """The variables that code changes, including through the functions that it calls."""

    assigned: set[str] = field(default_factory=set)  # after a `global` declaration
    mutated: set[str] = field(default_factory=set)
    mutated_parameters: set[str] = field(default_factory=set)
    has_loop: bool = False
    has_decrement: bool = False

    @property
    def names(self) -> set[str]:
        return self.assigned | self.mutated

    def merge(self, other: Writes) -> None:
        self.assigned |= other.assigned
        self.mutated |= other.mutated
        self.has_loop |= other.has_loop
        self.has_decrement |= other.has_decrement


class WriteIndex:
    """All steps of `module` that may change each of its globals.

    `resolve_callee(name, position)` returns the node of the function or class of that name,
    and `is_library(step)` whether an import is from outside the submission.
    """

    def __init__(
        self,
        module: Module,
        resolve_callee: Callable[[DottedName, float], ast.AST | None],
        is_library: Callable[[Step], bool],
    ) -> None:
        self.call_writes: dict[Step, set[str]] = {}  # the globals that its callees change
        self.mutations: dict[Step, set[str]] = {}  # those whose objects it may mutate
        self.history = {name: list(steps) for name, steps in module.history.items()}
        # The globals that a called function assigns, or that a loop sets for its callees.
        self.bound_names: set[str] = set()
        self.mutated_imports: dict[str, Import] = {}  # of other modules of the submission
        self._module = module
        self._resolve_callee = resolve_callee
        self._is_library = is_library
        self._function_writes: dict[ast.AST, Writes] = {}
        self._alias_groups: dict[str, set[str]] = {}
        self._instance_names: dict[str, set[str]] = {}  # by the name of their class
        for step in module.steps:
            self._add_step(step)
        for steps in self.history.values():
            steps.sort(key=lambda step: step.position)

    def find_function_writes(self, function: ast.AST, position: float) -> Writes:
        """Return what a call of `function` at `position` changes."""
        if function in self._function_writes:
            return self._function_writes[function]
        writes = self._function_writes[function] = Writes()  # terminates recursion
        if isinstance(function, ast.FunctionDef):
            usage = NameUsage(function.body)
            writes.merge(self._find_call_writes(function.body, usage, position))
            for node in function.body:  # a decorator with arguments returns a nested function
                if isinstance(node, ast.FunctionDef):
                    writes.merge(self.find_function_writes(node, position))
            parameters = set(get_parameter_names(function))
            writes.assigned |= usage.global_names & usage.bound_names
            writes.mutated |= usage.mutated_names
            for loop in reversed(list(_iter_statements(function.body))):
                # As in `for row in table: row[0] = 1`.
                if (
                    isinstance(loop, ast.For)
                    and writes.mutated & NameUsage([loop.target]).bound_names
                ):
                    writes.mutated.update(self._iter_exposed_names(loop.iter, position))
            writes.mutated_parameters = writes.mutated & parameters
            writes.mutated -= (usage.bound_names | parameters) - usage.global_names
        return writes

    def iter_global_writes(self, function: ast.FunctionDef) -> Iterator[tuple[str, ast.stmt]]:
        """Yield each global that a statement of `function` may change, even through a view."""
        usage, position = NameUsage(function.body), len(self._module.steps)
        local_names = {*usage.bound_names, *get_parameter_names(function)} - usage.global_names
        globals_by_local = {name: set[str]() for name in local_names}
        for statement in _iter_statements(function.body):
            if not hasattr(statement, "body"):
                own = NameUsage([statement])
                writes = self._find_call_writes([statement], own, position)
                names = writes.assigned | (own.bound_names & usage.global_names)
                for name in writes.mutated | own.mutated_names:
                    names |= globals_by_local.get(name, {name})
                yield from ((name, statement) for name in sorted(names))
            targets, values = _match_reference_flow(statement)
            exposed = {*self._iter_exposed_names(value, position) for value in values}
            sources = {*globals_by_local.get(name, {name}) for name in exposed}
            globals_by_local |= dict.fromkeys(NameUsage(targets).bound_names & local_names, sources)

    def _add_step(self, step: Step) -> None:
        usage = step.usage
        writes = self._find_call_writes([step.node], usage, step.position)
        if writes.has_loop and writes.has_decrement:
            writes = Writes()  # it trains, as in `for epoch in range(400): update(weights)`
        self._link_aliases(step)
        mutated = {*filter(self._is_variable, writes.mutated | usage.mutated_names)}
        mutated |= {*self._instance_names.get(name, ()) for name in mutated}
        mutated |= {*self._alias_groups.get(name, ()) for name in mutated}
        self.call_writes[step], self.mutations[step] = writes.names, mutated
        self.bound_names |= writes.assigned
        if usage.loop_variables and any(
            self._resolve_callee(callee, step.position) for callee in usage.calls
        ):
            self.bound_names |= usage.loop_variables
        names = mutated | writes.assigned | usage.loop_variables | usage.deleted_names
        for name in mutated:
            first_step, *_ = self._module.history.get(name, [step])
            if first_step.imported and name not in usage.bound_names:
                self.mutated_imports[name] = first_step.imported
        for name in names:
            # `Module.history` omits most mutations of an imported name.
            history = self.history.setdefault(name, [])
            if name not in step.names or (name in self.mutated_imports and step not in history):
                history.append(step)

    def _is_variable(self, name: str) -> bool:
        """Return False for a library, so that `np.append(a, b)` is no mutation of `np`."""
        steps = self._module.history.get(name)
        return bool(name) and not (steps and steps[0].imported and self._is_library(steps[0]))

    def _find_call_writes(self, nodes: list[ast.stmt], usage: NameUsage, position: float) -> Writes:
        """Return what the calls and decorators in `nodes` change."""
        writes = Writes(has_loop=usage.has_loop, has_decrement=usage.has_decrement)
        decorators = set(_iter_decorator_names(nodes))
        for callee in sorted(usage.calls | decorators):
            is_method = len(callee) > 1 and self._is_variable(callee[0])
            if is_method and (callee in decorators or callee[-1] in MUTATING_METHODS):
                writes.mutated.add(callee[0])  # as in `@sigmoid.register` and `last = stack.pop()`
            for function in self._find_functions(callee, position):
                writes.merge(self.find_function_writes(function, position))
        # Only a call whose result is discarded is made in order to mutate its arguments.
        for statement in _iter_statements(nodes):
            match statement:
                case ast.Expr(ast.Call() as call):
                    writes.mutated.update(self._iter_mutated_arguments(call, position))
        return writes

    def _iter_mutated_arguments(self, call: ast.Call, position: float) -> Iterator[str]:
        callee = get_dotted_name(call.func)
        for function in self._find_functions(callee, position):
            parameters = get_parameter_names(function)
            has_receiver = len(callee) > 1 and parameters[:1] in (["self"], ["cls"])
            values = [call.func, *call.args] if has_receiver else call.args
            arguments = dict(zip(parameters, values, strict=False))
            arguments |= {keyword.arg or "": keyword.value for keyword in call.keywords}
            for name in self.find_function_writes(function, position).mutated_parameters:
                if name in arguments:
                    yield from self._iter_exposed_names(arguments[name], position)

    def _find_functions(self, callee: DottedName, position: float) -> list[ast.FunctionDef]:
        """Return the module's functions that `callee` may be. A method is found by its name."""
        if len(callee) > 1:
            return self._methods.get(callee[-1], []) if self._is_variable(callee[0]) else []
        match self._resolve_callee(callee, position):
            case ast.FunctionDef() as function:
                return [function]
            case ast.ClassDef(body=body):
                return [method for method in self._methods.get("__init__", []) if method in body]
        return []

    @cached_property
    def _methods(self) -> dict[str, list[ast.FunctionDef]]:
        methods: dict[str, list[ast.FunctionDef]] = {}
        for step in self._module.steps:
            class_node: ast.AST | None = step.node
            if step.imported and not self._is_library(step):
                class_node = self._resolve_callee((min(step.names, default=""),), step.position + 1)
            for node in class_node.body if isinstance(class_node, ast.ClassDef) else ():
                if isinstance(node, ast.FunctionDef):
                    methods.setdefault(node.name, []).append(node)
        return methods

    def _link_aliases(self, step: Step) -> None:
        """Merge the groups of the names that may share an object after `step`."""
        groups = self._alias_groups
        match step.node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name(class_name))) if isinstance(
                self._resolve_callee((class_name,), step.position), ast.ClassDef
            ):
                self._instance_names.setdefault(class_name, set()).add(name)
        for statement in _iter_statements([step.node]):
            targets, values = _match_reference_flow(statement)
            sources = {*self._iter_exposed_names(value, step.position) for value in values}
            if isinstance(step.node, ast.Assign) and step.is_unconditional:
                for name in step.usage.bound_names - sources:
                    groups.pop(name, set()).discard(name)
            if sources or len(targets) > 1:
                names = sources | {*self._iter_exposed_names(node, 0) for node in targets}
                group = {*groups.get(name, {name}) for name in names}
                groups |= dict.fromkeys(group, group)

    def _iter_exposed_names(self, node: ast.expr, position: float) -> Iterator[str]:
        """Yield the variables with which the value of `node` may share an object."""
        children: list[ast.expr] = []
        match node:
            case ast.Name(name) if self._is_variable(name):
                yield name
            case ast.Attribute(value, attribute) if attribute not in _SCALAR_ATTRIBUTES:
                children = [value]
            case ast.Subscript(value) | ast.Starred(value) | ast.NamedExpr(_, value):
                children = [value]
            case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items) | ast.BoolOp(_, items):
                children = items
            case ast.IfExp(_, first, second):
                children = [first, second]
            case ast.Call(function, arguments, keywords):
                callee = get_dotted_name(function)
                if callee[-1] in _ALIASING_CALLS or (
                    len(callee) == 1
                    and isinstance(self._resolve_callee(callee, position), ast.ClassDef)
                ):
                    receivers = [function] if len(callee) > 1 else []
                    children = [*receivers, *arguments, *(keyword.value for keyword in keywords)]
        for child in children:
            yield from self._iter_exposed_names(child, position)


def _match_reference_flow(statement: ast.stmt) -> tuple[list[ast.expr], list[ast.expr]]:
    """Return the targets in which `statement` stores references, and the values that it stores."""
    match statement:
        case ast.Assign(targets, value):
            return targets, [value]
        case ast.AnnAssign(target, _, ast.expr() as value) | ast.For(target, value):
            return [target], [value]
        case ast.ClassDef(name, bases):
            return [ast.Name(name)], bases
        case ast.AugAssign(target, ast.Add(), ast.List() as value):
            return [target], [value]
        case ast.Expr(ast.Call(ast.Attribute(owner, method), values, keywords)) if (
            method in MUTATING_METHODS and get_root_name(owner)
        ):
            return [owner], [*values, *(keyword.value for keyword in keywords)]
    return [], []


def _iter_statements(nodes: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """Yield `nodes` and the statements in their blocks, without entering functions or classes."""
    for node in nodes:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for block in ("body", "handlers", "cases", "orelse", "finalbody"):
                yield from _iter_statements(getattr(node, block, ()))


def _iter_decorator_names(nodes: list[ast.stmt]) -> Iterator[DottedName]:
    for statement in _iter_statements(nodes):
        for decorator in getattr(statement, "decorator_list", ()):
            yield get_dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
