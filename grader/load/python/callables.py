"""List the functions and methods of a submission that the judge can call, with their signatures."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from grader.load.program import COMPOSITION_SUFFIX, Signature
from grader.load.python.call_sites import find_call_steps, iter_optimizer_arguments
from grader.load.python.composition import Composition, find_composition
from grader.load.python.dependencies import DependencyGraph
from grader.load.python.evaluator import OwnCalls
from grader.load.python.module import SYNTHETIC_MARKER, Module, Step
from grader.load.python.parsing import InvalidStatement
from grader.load.python.resolver import MODULE_END, Binding, Definition
from grader.load.python.usage import DottedName, NameUsage, get_dotted_name, get_parameter_names
from grader.location import SourceLocation


class Parameters(NamedTuple):
    names: list[str]
    defaults: dict[str, str]  # name -> source text of the default value
    positional_count: int  # the remaining parameters must be passed by keyword


_NO_PARAMETERS = Parameters([], {}, 0)
MAX_UNKNOWN_PARAMETERS = 2  # of a constructor: the judge may identify two by their values
# The annotations in a dataclass that are not parameters of its constructor.
_NON_FIELD_PATTERN = r"\b(?:ClassVar|KW_ONLY|init=False)\b"


class CallableEntry(NamedTuple):
    """A function, method or nested function, and how to obtain it from `module`."""

    module: Module
    name: str  # the global that holds the function or its class; a nested function's local name
    definition: Definition
    method_name: str | None = None
    constructor: Parameters | None = None  # of its instance, or of the function that returns it
    enclosing_function: ast.AST | None = None  # None unless it is a nested function
    composition: Composition | None = None  # if it takes the result of a forward pass
    # The function that an optimizer calls before this one, and whose global this one reads.
    predecessor: CallableEntry | None = None
    forwarded: Parameters = _NO_PARAMETERS  # those of another function that `*args` stands for
    free_variables: tuple[str, ...] = ()  # as in its `Signature`

    @property
    def named_parameters(self) -> list[str]:
        """Those that `inspect.signature` lists, without any that `*args` is unpacked to."""
        node, names = self.definition.node, get_parameters(self.definition).names
        if isinstance(node, ast.FunctionDef):
            return [name for name in names if name in get_parameter_names(node)]
        return names

    @property
    def parameters(self) -> Parameters:
        """Those for which the judge passes arguments."""
        own = get_parameters(self.definition)
        if composition := self.composition:
            remaining = [name for name in own.names if name not in composition.arguments]
            names = list(dict.fromkeys(composition.variables + remaining))
            defaults = {name: text for name, text in own.defaults.items() if name in remaining}
            return Parameters(names, defaults, len(names))
        return own._replace(
            names=own.names + self.forwarded.names, defaults=own.defaults | self.forwarded.defaults
        )


class CallableIndex:
    """The callables that the entry module defines, imports or uses, by `Signature.key`."""

    def __init__(self, graph: DependencyGraph, entry_module: Module) -> None:
        self.entries: dict[str, CallableEntry] = {}
        self._graph = graph
        self._resolver = graph.resolver
        self._registry = graph.registry
        self._entry_module = entry_module
        self.find_own_calls = cache(self._compute_own_calls)
        self._add_global_callables(entry_module)
        if len(self._registry.modules) > 1:
            self._add_indirect_callables(entry_module)

    def add_callable(self, module: Module, name: str) -> None:
        """Add the function `name` and its nested functions, or the methods of the class `name`."""
        definition = self._resolver.resolve_name(module, (name,))
        if definition is None:
            return
        if isinstance(definition.node, ast.ClassDef):
            for entry in self._iter_method_entries(module, name, definition):
                self.entries.setdefault(f"{name}.{entry.method_name}", entry)
            return
        for nested_name, node in _find_nested_functions(definition.node).items():
            entry = CallableEntry(
                self._registry.get_owner(definition.step),
                nested_name,
                Definition(definition.step, node),
                enclosing_function=definition.node,
            )
            self.entries.setdefault(f"{name}.{nested_name}", entry)
        if returned := _find_returned_function(definition.node):
            parameters = get_parameters(definition)
            if not self._list_unknown_parameters(parameters):  # as for `make_cost(X, y, lambda_)`
                closure = Definition(definition.step, returned)
                entry = CallableEntry(module, name, closure, constructor=parameters)
                self.entries.setdefault(f"{name}.{returned.name}", entry)
        self.entries.setdefault(name, CallableEntry(module, name, definition))

    def add_layer_method(self, module: Module, class_name: str, method_name: str) -> None:
        """Add a class and its unbound method, for the judge to call with its own instance."""
        definition = self._resolver.resolve_name(module, (class_name,))
        methods = self._find_methods(definition) if definition else {}
        if method := methods.get(method_name):
            entry = CallableEntry(module, class_name, method, method_name)
            self.entries[f"{class_name}.{method_name}"] = entry
            self.entries[class_name] = CallableEntry(
                module, class_name, methods.get("__init__", method)
            )

    def link_functions(self, scripts: Sequence[Module]) -> None:
        """Join each function with the code that provides its inputs when `scripts` run."""
        optimized_names = [
            names
            for script in scripts
            for step in script.steps
            for _, names in iter_optimizer_arguments(step)
        ]
        for name, entry in list(self.entries.items()):
            if name != entry.name:  # a method or a nested function
                continue
            predecessor = self._find_predecessor(entry, optimized_names)
            forwarded = self._find_forwarded_parameters(entry.definition, predecessor)
            self.entries[name] = entry._replace(predecessor=predecessor, forwarded=forwarded)
            names = get_parameters(entry.definition).names
            if composition := find_composition(self._graph, scripts, entry.definition, names):
                self.entries[name + COMPOSITION_SUFFIX] = entry._replace(composition=composition)

    def _find_predecessor(
        self, entry: CallableEntry, optimized_names: Sequence[Sequence[DottedName]]
    ) -> CallableEntry | None:
        """Return the objective that stores what `entry`, its Jacobian, only reads."""
        step, name = entry.definition.step, (entry.name,)
        reads = {*read[:1] for read in step.usage.deferred.reads} if step.usage.deferred else set()
        for names in optimized_names:
            objective = self.entries.get(".".join(names[0])) if name in names[1:] else None
            if objective and objective.name not in reads:
                module = self._registry.get_owner(objective.definition.step)
                index = self._resolver.get_write_index(module)
                stored_names = index.find_function_writes(
                    objective.definition.node, MODULE_END
                ).names
                own_names = index.find_function_writes(entry.definition.node, MODULE_END).names
                if module is self._registry.get_owner(step) and reads & stored_names - own_names:
                    return objective
        return None

    def _find_forwarded_parameters(
        self,
        definition: Definition,
        predecessor: CallableEntry | None,
        callers: tuple[Definition, ...] = (),
    ) -> Parameters:
        """Return the parameters that `*args` fills in a call `f(p, *args)`, or in `predecessor`.

        `f` may forward `*args` too. `callers` are the wrappers that lead to `definition`.
        """
        node = definition.node
        if not (isinstance(node, ast.FunctionDef | ast.Lambda) and (vararg := node.args.vararg)):
            return _NO_PARAMETERS
        body = node.body if isinstance(node.body, list) else []
        if node.args.kwonlyargs or _find_unpacked_names(body, vararg.arg) or definition in callers:
            return _NO_PARAMETERS
        module = self._registry.get_owner(definition.step)
        own_names = get_parameters(definition).names
        callee, start = predecessor and predecessor.definition, len(own_names)
        for child in ast.walk(node):
            match child:
                case ast.Call(function, [*leading, ast.Starred(ast.Name(vararg.arg))]):
                    if found := self._resolver.resolve_name(module, get_dotted_name(function)):
                        callee, start = found, len(leading)
        if not callee or isinstance(callee.node, ast.ClassDef):
            return _NO_PARAMETERS
        parameters = get_parameters(callee)
        forwarded = self._find_forwarded_parameters(callee, None, (*callers, definition))
        names = (parameters.names[: parameters.positional_count] + forwarded.names)[start:]
        if not {*own_names}.isdisjoint(names):
            return _NO_PARAMETERS
        all_defaults = parameters.defaults | forwarded.defaults
        defaults = {name: text for name, text in all_defaults.items() if name in names}
        return Parameters(names, defaults, len(names))

    def is_called(self, module: Module, name: str) -> bool:
        """Return whether a listed callable uses the global `name` of `module`, even indirectly."""
        if module.path not in self._registry.modules:
            return False
        roots = [*self._find_roots(entry, None)[0] for entry in self.entries.values()]
        reachable = self._graph.iter_reachable(roots)
        return any((binding.module, binding.name) == (module, name) for binding in reachable)

    def build_signatures(self) -> list[Signature]:
        """Return one signature for each callable: that of its composition, if it has one."""
        signatures: dict[str, Signature] = {}
        for key, entry in self.entries.items():
            name = key.removesuffix(COMPOSITION_SUFFIX)
            signature = self._build_signature(name, entry)
            if signature.free_variables:
                self.entries[key] = entry._replace(free_variables=tuple(signature.free_variables))
            signatures[name] = signature._replace(declared=signatures.get(name))
        return list(signatures.values())

    def _compute_own_calls(self, definition: Definition) -> OwnCalls:
        """Return the entry file's calls of `definition`, unless no global depends on them."""
        module = self._entry_module
        index = self._resolver.get_write_index(module)
        roots = [Binding(self._registry.get_owner(definition.step), "", (definition.step,))]
        if not index.mutated_imports and not any(
            binding.module is module and _may_vary(binding, index.history.get(binding.name, []))
            for binding in self._graph.iter_reachable(roots)
        ):
            return OwnCalls()
        is_local = self._registry.get_owner(definition.step) is module
        steps = find_call_steps(self._graph, module, definition)
        # A later `grader.check(...)` must not change which values the globals have.
        steps = [step for step in steps if not _calls_grader(step, module)] or steps
        return OwnCalls(
            tuple(
                step for step in steps if not is_local or step.position > definition.step.position
            ),
            frozenset(index.find_function_writes(definition.node, MODULE_END).names),
        )

    def _add_global_callables(self, module: Module) -> None:
        """Add the callables that `module` defines, then those that it imports, in file order."""
        sort_keys = {}
        for name in module.history:
            if SYNTHETIC_MARKER in name:
                continue
            if definition := self._resolver.resolve_name(module, (name,)):
                is_imported = self._registry.get_owner(definition.step) is not module
                last_step = self._resolver.find_steps(module, name, MODULE_END)[0]
                sort_keys[name] = (is_imported, last_step.position)
        for name in sorted(sort_keys, key=sort_keys.__getitem__):
            self.add_callable(module, name)

    def _add_indirect_callables(self, entry_module: Module) -> None:
        """Add the callables that are used as `module.name`, or imported inside a function."""
        for step in entry_module.steps:
            bindings = self._graph.find_read_bindings(step.usage, entry_module, step.position)
            for module, name, _ in bindings:
                if module is not entry_module and name not in self.entries:
                    definition = self._resolver.resolve_name(module, (name,))
                    if all(entry.definition != definition for entry in self.entries.values()):
                        self.add_callable(module, name)

    def _find_methods(
        self, class_definition: Definition, subclasses: tuple[Definition, ...] = ()
    ) -> dict[str, Definition]:
        """Return a class's methods, including those inherited from the learner's other classes."""
        step, class_node = class_definition.step, class_definition.node
        methods: dict[str, Definition] = {}
        if not isinstance(class_node, ast.ClassDef) or class_definition in subclasses:
            return methods
        module = self._registry.get_owner(step)
        for base_node in reversed(class_node.bases):
            base_name = get_dotted_name(base_node)
            if base := self._resolver.resolve_name(module, base_name, step.position):
                methods |= self._find_methods(base, (*subclasses, class_definition))
        for node in class_node.body:
            decorators = _get_decorator_names(node)
            if isinstance(node, ast.FunctionDef) and "property" not in decorators:
                bound_argument_count = 0 if "staticmethod" in decorators else 1
                methods[node.name] = Definition(step, node, bound_argument_count)
        return methods

    def _iter_method_entries(
        self, module: Module, class_name: str, class_definition: Definition
    ) -> Iterator[CallableEntry]:
        """Yield the methods that need no instance, or one that the judge has the arguments for."""
        methods = self._find_methods(class_definition)
        if "__init__" in methods:
            constructor = get_parameters(methods["__init__"])
        else:
            constructor = _get_dataclass_parameters(class_definition.node)
        unknown_count = len(self._list_unknown_parameters(constructor))
        can_instantiate = not unknown_count or (
            unknown_count <= MAX_UNKNOWN_PARAMETERS
            and any(
                any(map(self._graph.is_injectable_name, parameters.names))
                for parameters in (constructor, *map(get_parameters, methods.values()))
            )
        )
        for method_name, definition in methods.items():
            if method_name.startswith("__") and method_name != "__call__":
                continue
            if {"staticmethod", "classmethod"} & _get_decorator_names(definition.node):
                yield CallableEntry(module, class_name, definition, method_name)
            elif can_instantiate:
                yield CallableEntry(module, class_name, definition, method_name, constructor)

    def _list_unknown_parameters(self, parameters: Parameters) -> list[str]:
        """Return those that have neither a default nor an injectable name."""
        return [
            name
            for name in parameters.names
            if not (name in parameters.defaults or self._graph.is_injectable_name(name))
        ]

    def _build_signature(self, name: str, entry: CallableEntry) -> Signature:
        graph, definition = self._graph, entry.definition
        call = self.find_own_calls(definition).last_step
        roots, callees = self._find_roots(entry, call)
        data_globals: set[str] = set()
        constant_globals: set[str] = set()
        reachable_functions = [definition]
        other_globals: list[Binding] = []
        for binding in graph.iter_reachable(roots, is_leaf=graph.is_data, call=call):
            if graph.is_data(binding):
                data_globals.add(binding.name)
            elif graph.is_injectable(binding):
                constant_globals.add(binding.name)
            elif (callee := self._resolve_function(binding)) and callee != definition:
                callees.append(binding.name)
                reachable_functions.append(callee)
            elif not callee and binding.steps and not binding.steps[0].imported:
                other_globals += [binding]
        variables = data_globals | constant_globals
        for binding in other_globals:
            if _may_be_array(binding) and graph.is_injectable(binding, has_any_name=True):
                variables.add(binding.name)
        if variables:  # without those from which the file only computes others
            usages = [function.step.usage.deferred for function in reachable_functions]
            variables &= {read[0] for usage in usages if usage for read in usage.reads}
        # The judge passes constructor arguments in the same way as injected globals.
        constructor = entry.constructor or _NO_PARAMETERS
        for parameter in filter(graph.is_injectable_name, constructor.names):
            if parameter in constructor.defaults:
                constant_globals.add(parameter)
            else:
                data_globals.add(parameter)
        parameters, composition = entry.parameters, entry.composition
        if composition and composition.is_top_level:
            data_globals -= {*composition.variables}
        return Signature(
            name=name,
            parameters=parameters.names,
            defaults=parameters.defaults,
            data_globals=sorted(data_globals),
            constant_globals=sorted(constant_globals - data_globals),
            callees=list(dict.fromkeys(callees)),
            location=definition.step.cell.get_location(definition.node.lineno, name),
            mode_strings=_find_mode_strings(definition, parameters.names),
            dataframe_parameters=_find_dataframe_parameters(definition, parameters.names),
            lookup_keys=_find_lookup_keys(reachable_functions),
            computed_parameters=composition.computed_names if composition else (),
            is_composition_assumed=bool(composition and composition.is_assumed),
            mutated_globals=self._locate_writes(definition, data_globals) if data_globals else {},
            free_variables=sorted({*variables, *constructor.names})
            if variables or constructor.names
            else (),
            has_unknown_constructor=bool(
                entry.constructor and self._list_unknown_parameters(constructor)
            ),
        )

    def _locate_writes(self, definition: Definition, names: set[str]) -> dict[str, SourceLocation]:
        """Return the first statement of `definition` that may change each global in `names`."""
        locations: dict[str, SourceLocation] = {}
        if isinstance(definition.node, ast.FunctionDef):
            index = self._resolver.get_write_index(self._registry.get_owner(definition.step))
            for name, statement in index.iter_global_writes(definition.node):
                if name in names:
                    locations.setdefault(name, definition.step.cell.get_location(statement.lineno))
        return locations

    def _resolve_function(self, binding: Binding) -> Definition | None:
        if not binding.steps or SYNTHETIC_MARKER in binding.name:
            return None
        definition = self._resolver.resolve_step(binding.steps[0])
        return None if definition and isinstance(definition.node, ast.ClassDef) else definition

    def _find_roots(
        self, entry: CallableEntry, call: Step | None
    ) -> tuple[list[Binding], list[str]]:
        """Return the bindings from which to search for dependencies, and the methods it calls."""
        if entry.method_name:
            return self._find_method_roots(entry.module, entry.name, entry.method_name, call)
        if entry.enclosing_function:
            return [], []
        roots = list(self._resolver.iter_bindings(entry.module, (entry.name,), MODULE_END))
        if entry.predecessor:
            roots += self._find_roots(entry.predecessor, call)[0]
        return roots + (entry.composition.global_reads if entry.composition else []), []

    def _find_method_roots(
        self, module: Module, class_name: str, method_name: str, call: Step | None
    ) -> tuple[list[Binding], list[str]]:
        """Follow `method_name`, `__init__`, and the methods that they access as attributes."""
        class_definition = self._resolver.resolve_name(module, (class_name,))
        assert class_definition
        methods = self._find_methods(class_definition)
        roots: list[Binding] = []
        queue = [method_name, "__init__"] if "__init__" in methods else [method_name]
        for name in queue:  # grows during the loop
            step, method_node = methods[name].step, methods[name].node
            bindings = self._graph.find_read_bindings(
                NameUsage([method_node]), self._registry.get_owner(step), step.position, call
            )
            roots += [binding for binding in bindings if binding.name != class_name]
            attributes = {
                node.attr for node in ast.walk(method_node) if isinstance(node, ast.Attribute)
            }
            queue += sorted((attributes & methods.keys()) - set(queue))
        return roots, [f"{class_name}.{name}" for name in queue[1:] if name != "__init__"]


def _may_be_array(binding: Binding) -> bool:
    match binding.steps:
        case [step] if isinstance(step.node, ast.Assign) and isinstance(
            step.node.value, ast.Constant
        ):
            return step.node.value.value is None  # a placeholder
    return True


def _calls_grader(step: Step, module: Module) -> bool:
    bindings = (*module.history.get(callee[0], []) for callee in step.usage.calls)
    return any(other.imported and other.imported.module[:1] == ("grader",) for other in bindings)


def _may_vary(binding: Binding, writes: list[Step]) -> bool:
    """Return whether the value of a global may depend on the position at which it is read."""
    if len(writes) == 1:
        return bool(binding.module.star_imports) or hasattr(builtins, binding.name)
    return len({step.imported or step for step in writes}) > 1


def _get_decorator_names(node: ast.AST) -> set[str]:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return {
        get_dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)[-1]
        for decorator in decorators
    }


# Parameters


def get_parameters(definition: Definition) -> Parameters:
    """Return the parameters of a function, without those that `self` or `partial` has bound."""
    node = definition.node
    if isinstance(node, InvalidStatement):
        names = node.parameters or []
        return Parameters(names, {}, len(names))
    assert not isinstance(node, ast.ClassDef)
    args = node.args
    positional_names = [parameter.arg for parameter in (*args.posonlyargs, *args.args)]
    keyword_names = [parameter.arg for parameter in args.kwonlyargs]
    default_nodes = [
        *zip(reversed(positional_names), reversed(args.defaults), strict=False),
        *zip(keyword_names, args.kw_defaults, strict=True),
    ]
    if args.vararg and isinstance(node.body, list):
        positional_names += _find_unpacked_names(node.body, args.vararg.arg)
    del positional_names[: definition.bound_argument_count]
    # After a parameter that `partial` binds by keyword, the others must be keywords too.
    bound_keywords = definition.bound_keywords
    positional_count = next(
        (index for index, name in enumerate(positional_names) if name in bound_keywords),
        len(positional_names),
    )
    names = [name for name in (*positional_names, *keyword_names) if name not in bound_keywords]
    defaults = {
        name: ast.unparse(value) for name, value in default_nodes if value and name in names
    }
    return Parameters(names, defaults, positional_count)


def _find_unpacked_names(body: list[ast.stmt], vararg_name: str) -> list[str]:
    """Return the names in `a, b = args` or `a = args[0]`, the style of SciPy's examples."""
    names_by_index = {}
    for statement in body:
        match statement:
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)], ast.Name(name)) if (
                name == vararg_name
            ):
                return [ast.unparse(target) for target in targets]
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                assignments = list(zip(targets, values, strict=False))
            case ast.Assign([target], value):
                assignments = [(target, value)]
            case _:
                assignments = []
        for target, value in assignments:
            match value:
                case ast.Subscript(ast.Name(name), ast.Constant(int(index))) if name == vararg_name:
                    names_by_index[index] = ast.unparse(target)
    indices = range(len(names_by_index))
    return [names_by_index[index] for index in indices if index in names_by_index]


def _get_dataclass_parameters(class_node: ast.AST) -> Parameters:
    """Return the fields of a dataclass, or no parameters for any other class."""
    if not isinstance(class_node, ast.ClassDef):
        return _NO_PARAMETERS
    if "dataclass" not in _get_decorator_names(class_node):
        return _NO_PARAMETERS
    fields = {
        ast.unparse(node.target): node.value
        for node in class_node.body
        if isinstance(node, ast.AnnAssign) and not re.search(_NON_FIELD_PATTERN, ast.unparse(node))
    }
    defaults = {name: ast.unparse(value) for name, value in fields.items() if value}
    return Parameters(list(fields), defaults, len(fields))


def _find_mode_strings(definition: Definition, parameters: list[str]) -> dict[str, list[str]]:
    """Return the strings that top-level branches compare a parameter with: `if mode == "cost"`."""
    mode_strings: dict[str, list[str]] = {}
    body = definition.node.body if isinstance(definition.node, ast.FunctionDef) else []
    branches = [statement for statement in body if isinstance(statement, ast.If)]
    for branch in branches:  # grows by each `elif`
        branches += [statement for statement in branch.orelse if isinstance(statement, ast.If)]
        match branch.test:
            case ast.Compare(ast.Name(name), _, [ast.Constant(str(text))]) if name in parameters:
                mode_strings.setdefault(name, []).append(text)
    return mode_strings


def _find_dataframe_parameters(definition: Definition, parameters: list[str]) -> list[str]:
    """Return the `parameters` that are used with an attribute that only pandas objects have."""
    nodes = list(ast.walk(definition.node))
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = set()
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name(name), "iloc" | "to_numpy" | "as_matrix"):
                names.add(name)
            case ast.Attribute(ast.Name(name), "values") if node not in callees:
                names.add(name)
    return [parameter for parameter in parameters if parameter in names]


def _find_lookup_keys(definitions: list[Definition]) -> list[str]:
    """Return the string subscripts that are read, not assigned: "W" for `weights["W"]`."""
    return list(dict.fromkeys([*_list_read_keys(definition.node) for definition in definitions]))


@lru_cache(256)  # each caller of a function lists its keys too
def _list_read_keys(function: ast.AST) -> list[str]:
    """Return the keys in source order."""
    keys = []
    for node in ast.walk(function):
        match node:
            case ast.Subscript(_, ast.Constant(str(key)) as literal, ast.Load()) | ast.AugAssign(
                ast.Subscript(_, ast.Constant(str(key)) as literal)
            ) if re.fullmatch(r"\w+", key):
                keys.append((literal.lineno, literal.col_offset, key))
    return [key for _, _, key in sorted(keys)]


# Nested functions

type _NestedFunction = ast.FunctionDef | ast.Lambda


def find_self_contained_statements(function: ast.AST) -> list[ast.stmt]:
    """Return the imports and nested functions of `function` that need none of its variables.

    These statements can be executed without calling `function`.
    """
    if not isinstance(function, ast.FunctionDef):
        return []
    if not any(map(_match_function_definition, function.body)):
        return []
    usages = {statement: NameUsage([statement]) for statement in function.body}
    candidates = [
        statement
        for statement in function.body
        if _match_function_definition(statement)
        or isinstance(statement, ast.Import | ast.ImportFrom)
    ]
    while True:  # a rejected function also disqualifies the functions that use it
        local_names = {
            *usage.bound_names for statement, usage in usages.items() if statement not in candidates
        }
        local_names.update(get_parameter_names(function))
        remaining = [
            statement
            for statement in candidates
            if local_names.isdisjoint(_get_read_names(usages[statement]))
        ]
        if remaining == candidates:
            return candidates
        candidates = remaining


def _find_nested_functions(function: ast.AST) -> dict[str, _NestedFunction]:
    """Return the self-contained nested functions: an activation, or the work inside `main`."""
    definitions = map(_match_function_definition, find_self_contained_statements(function))
    return dict(filter(None, definitions))


def _find_returned_function(function: ast.AST) -> ast.FunctionDef | None:
    match function:
        case ast.FunctionDef(body=[*statements, ast.Return(ast.Name(name))]):
            nested = (node for node in reversed(statements) if isinstance(node, ast.FunctionDef))
            return next((node for node in nested if node.name == name), None)
    return None


def _match_function_definition(statement: ast.stmt) -> tuple[str, _NestedFunction] | None:
    match statement:
        case ast.FunctionDef(name):
            return name, statement
        case ast.Assign([ast.Name(name)], ast.Lambda() as function):
            return name, function
    return None


def _get_read_names(usage: NameUsage) -> set[str]:
    deferred_reads = usage.deferred.reads if usage.deferred else set()
    return {dotted_name[0] for dotted_name in usage.reads | deferred_reads}
