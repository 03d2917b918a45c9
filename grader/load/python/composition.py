"""Compose a function that takes activations with the forward pass that computes them."""

import ast
import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, starmap
from operator import itemgetter
from typing import NamedTuple

from grader.load.cell import Cell
from grader.load.python.call_sites import CallSite, Statement, iter_call_sites
from grader.load.python.dependencies import DependencyGraph
from grader.load.python.module import Module, Step
from grader.load.python.resolver import MODULE_END, Binding, Definition
from grader.load.python.usage import NameUsage, get_dotted_name, get_parameter_names

CALLEE_NAME = "graded function"  # the space prevents a collision with an identifier
# An injectable name that usually holds a layer's size, but as an argument may hold its activations.
_OUTPUT_NAME_PATTERN = "(?i)out(put)?s?"
_PRODUCT_NAMES = {"dot", "matmul", "einsum", "exp"}  # with np.matrix, `*` shows only by a sigmoid
_MIN_FORWARD_INPUT_COUNT = 2  # the examples and the weights


class Composition(NamedTuple):
    """A call such as `cost(h, y)`, with the statements that compute `h` by a forward pass."""

    module: Module
    cell: Cell
    call: ast.Call
    statements: list[Statement]
    arguments: Mapping[str, ast.expr]  # for those parameters that the statements provide
    variables: list[str]  # the inputs of the statements, which replace those parameters
    rebound_variables: set[str]  # those that may have another form by the time of the call
    global_reads: list[Binding]  # all else that the statements read
    is_top_level: bool
    computed_names: Sequence[str] = ()  # those of `arguments` that the forward pass computes
    blocks: Sequence[tuple[Cell, ast.FunctionDef]] = ()  # see `_build_blocks`
    is_assumed: bool = False  # the program runs it only on a subset of the examples, or never
    # For a variable of which the program takes a subset: that expression, such as "X[:100]".
    selections: Mapping[str, str] = frozendict()


def find_composition(
    graph: DependencyGraph,
    scripts: Sequence[Module],
    definition: Definition,
    parameters: Sequence[str],
) -> Composition | None:
    """Return the first call of `definition` that passes it the result of a forward pass.

    A call on a subset of the examples yields to any other. Without a call, one is assumed.
    """
    if len(parameters) < 2 or not isinstance(definition.node, ast.FunctionDef):
        return None
    if len({_is_input_name(graph, name) for name in parameters}) == 1:
        return None  # it needs both an input and an activation

    def compose_call(site: CallSite) -> Composition | None:
        return _compose_call(graph, site, definition, parameters)

    steps = [(script, step) for script in scripts for step in script.steps]
    assumed = None
    for site in (*iter_call_sites(graph, script, step, definition) for script, step in steps):
        composition = compose_call(site)
        on_subset = _compose_subset_call(graph, site, composition, compose_call)
        if composition and not on_subset:
            return composition
        assumed = assumed or on_subset
    if not any(_reads_name(step, definition.node.name) for _, step in steps):
        sites = _list_assumed_sites(graph, definition, parameters)
        assumed = next(filter(None, map(compose_call, sites)), None)
    return assumed and assumed._replace(is_assumed=True)


def _compose_call(
    graph: DependencyGraph, site: CallSite, definition: Definition, parameters: Sequence[str]
) -> Composition | None:
    arguments = _bind_arguments(site.call, parameters)
    computed = {
        name: value
        for name, value in arguments.items()
        if not _is_input_name(graph, name)
        and _is_forward_pass(graph, _slice_arguments(graph, site, {name: value}), definition)
    }
    if not (computed and (composition := _slice_arguments(graph, site, computed))):
        return None
    # The judge can infer the role of one such name by elimination.
    if len(prepared_names := {*_iter_prepared_names(graph, site, composition)}) == 1:
        site = site._replace(prepared_name=prepared_names.pop())
        if not (composition := _slice_arguments(graph, site, computed)):
            return None
    # An argument that shares a variable with the forward pass must get the same value.
    variables = {*composition.variables}
    variables |= {
        binding.name
        for binding in _list_global_inputs(graph, composition)
        if composition.is_top_level
    }
    shared = {
        name: value
        for name, value in arguments.items()
        if variables & {name, *_list_read_names(NameUsage([value]))}
    }
    composition = _slice_arguments(graph, site, computed | shared)
    return composition and composition._replace(
        computed_names=list(computed), blocks=list(_build_blocks(composition))
    )


def _iter_prepared_names(
    graph: DependencyGraph, site: CallSite, composition: Composition
) -> Iterator[str]:
    """Yield inputs of the last statement that have no injectable name, as in `forward(X=scaled)`.

    The statements that scale, shuffle or split the data are no part of the forward pass.
    """
    position = site.step.position if composition.is_top_level else MODULE_END
    roots = [*composition.arguments.values(), *(item.node for item in composition.statements[-1:])]
    for call in [*ast.walk(root) for root in roots]:
        if not isinstance(call, ast.Call):
            continue
        name = get_dotted_name(call.func)
        callee = graph.resolver.resolve_name(composition.module, name, position)
        if not (callee and isinstance(callee.node, ast.FunctionDef)):
            continue
        for parameter, value in _bind_arguments(call, get_parameter_names(callee.node)).items():
            is_input = _is_input_name(graph, parameter)
            if is_input and isinstance(value, ast.Name) and not _is_input_name(graph, value.id):
                preparation = _slice_arguments(graph, site, {parameter: value})
                if preparation and not _is_forward_pass(graph, preparation, callee=None):
                    yield value.id


def _bind_arguments(call: ast.Call, parameters: Sequence[str]) -> dict[str, ast.expr]:
    """Return the argument for each parameter, or none if `call` unpacks any."""
    arguments = dict(zip(parameters, call.args, strict=False))
    arguments |= {keyword.arg or "": keyword.value for keyword in call.keywords}
    is_unpacking = "" in arguments or any(isinstance(value, ast.Starred) for value in call.args)
    return {} if is_unpacking else arguments


def _build_blocks(composition: Composition) -> Iterator[tuple[Cell, ast.FunctionDef]]:
    """Yield the statements of each cell as a function, since only functions are traced.

    The last one returns the result of the call, and the others return their variables.
    """
    keywords = list(starmap(ast.keyword, composition.arguments.items()))
    call = ast.Return(ast.Call(ast.Name(CALLEE_NAME), [], keywords))
    statements = [(item.cell, item.node) for item in composition.statements]
    statements.append((composition.cell, ast.copy_location(call, composition.call)))
    known_names = {CALLEE_NAME, *composition.variables}
    for cell, group in groupby(statements, key=itemgetter(0)):
        body = [node for _, node in group]
        usage = NameUsage(body)
        names = sorted(known_names & _list_read_names(usage))
        known_names |= usage.bound_names
        if body[-1] is not call:
            body.append(ast.copy_location(ast.Return(ast.Call(ast.Name("locals"))), body[-1]))
        parameters = ast.arguments(args=list(map(ast.arg, names)))
        function = ast.copy_location(ast.FunctionDef("", parameters, body), body[0])
        function.end_lineno = body[-1].end_lineno
        yield cell, ast.fix_missing_locations(function)


def _slice_arguments(
    graph: DependencyGraph, site: CallSite, arguments: Mapping[str, ast.expr]
) -> Composition | None:
    """Return the backward slice to the injectable names; None if it cannot run on other data."""

    def is_input(name: str) -> bool:
        return name == site.prepared_name or _is_input_name(graph, name)

    step, module = site.step, graph.registry.get_owner(site.step)
    usage = NameUsage(arguments.values())
    needed = _list_read_names(usage)
    statements: list[Statement] = []
    later_names, rebound_names = set[str](), set[str]()
    for statement in reversed(site.preceding):
        written = statement.usage.bound_names | statement.usage.mutated_names
        if not all(map(is_input, written & needed)):
            statements.insert(0, statement)
            if isinstance(statement.node, ast.Assign):
                needed -= statement.usage.bound_names
            needed |= _list_read_names(statement.usage) - statement.usage.loop_variables
            rebound_names |= later_names
        elif not statement.usage.has_decrement:
            later_names |= statement.usage.bound_names

    is_function = isinstance(step.node, ast.FunctionDef)
    local_names = get_parameter_names(step.node) if isinstance(step.node, ast.FunctionDef) else []
    usage = NameUsage([*arguments.values(), *(statement.node for statement in statements)])
    variables = {name for name in needed if name in local_names or is_input(name)}
    other_names = needed - variables - usage.bound_names
    loop_usage = NameUsage(site.loops)
    position = MODULE_END if is_function else step.position
    if (
        any(statement.usage.has_decrement for statement in statements)
        or variables & usage.bound_names
        or other_names & loop_usage.bound_names
        or variables & loop_usage.loop_variables  # as in a loop over the examples
        or graph.find_effects(usage, module, position)
    ):
        return None
    global_reads = [
        *graph.resolver.iter_bindings(module, name, position)
        for name in sorted(usage.reads)
        if name[0] in other_names
    ]
    return Composition(
        module,
        step.cell,
        site.call,
        statements,
        arguments,
        sorted(variables),
        variables & rebound_names,
        global_reads,
        is_top_level=not is_function,
    )


def _is_forward_pass(
    graph: DependencyGraph, composition: Composition | None, callee: Definition | None
) -> bool:
    """Return whether `composition` multiplies matrices, and does not train with `callee`."""
    if not composition:
        return False
    input_count = len(composition.variables) + len(_list_global_inputs(graph, composition))
    reachable = graph.iter_reachable(composition.global_reads, is_leaf=graph.is_injectable)
    steps = [*binding.steps for binding in reachable if not graph.is_injectable(binding)]
    nodes = [item.node for item in composition.statements] + [step.node for step in steps]
    return (
        input_count >= _MIN_FORWARD_INPUT_COUNT
        and not (callee and callee.step in steps)
        and not any(step.usage.deferred and step.usage.deferred.has_decrement for step in steps)
        and _has_product([*composition.arguments.values(), *nodes])
    )


def _list_global_inputs(graph: DependencyGraph, composition: Composition) -> list[Binding]:
    """Return the data that the functions which `composition` calls read as globals."""
    reachable = graph.iter_reachable(composition.global_reads, is_leaf=graph.is_data)
    return list(filter(graph.is_data, reachable))


def _has_product(roots: Iterable[ast.AST]) -> bool:
    return any(
        isinstance(node, ast.MatMult)
        or (isinstance(node, ast.Call) and get_dotted_name(node.func)[-1] in _PRODUCT_NAMES)
        for root in roots
        for node in ast.walk(root)
    )


def _is_input_name(graph: DependencyGraph, name: str) -> bool:
    return graph.is_injectable_name(name) and not re.fullmatch(_OUTPUT_NAME_PATTERN, name)


def _list_read_names(usage: NameUsage) -> set[str]:
    return {name for name, *_ in usage.reads}


# Calls on a subset of the examples


class _SelectionRemover(ast.NodeTransformer):
    """Copies code with `X` in place of each of `selections`, such as "X[:100]"."""

    def __init__(self, selections: Mapping[str, str]) -> None:
        self.new_nodes: set[ast.AST] = set()
        self._selections = selections

    def rewrite_site(self, site: CallSite) -> CallSite:
        preceding = [
            statement._replace(node=node, usage=NameUsage([node]))
            if self._selections.keys() & _list_read_names(statement.usage)
            and (node := self.visit(copy.deepcopy(statement.node)))
            else statement
            for statement in site.preceding
        ]
        return site._replace(call=self.visit(copy.deepcopy(site.call)), preceding=preceding)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Load) and ast.unparse(node) in self._selections.values():
            self.new_nodes.add(node.value)
            return node.value
        return self.generic_visit(node)


def _compose_subset_call(
    graph: DependencyGraph,
    site: CallSite,
    literal: Composition | None,
    compose_call: Callable[[CallSite], Composition | None],
) -> Composition | None:
    """Return the composition in which a subset, such as `X[:100]`, is the input; None without one.

    `literal` is the composition of `site` as it is written. A loop variable or a random index may
    prevent it.
    """
    has_subscript = any(isinstance(value, ast.Subscript) for value in site.call.args)
    selections = _find_selections(graph, site) if literal or site.loops or has_subscript else {}
    while selections:
        remover = _SelectionRemover(selections)
        if not (composition := compose_call(remover.rewrite_site(site))):
            return None
        roots = [*composition.arguments.values(), *(item.node for item in composition.statements)]
        nodes = [node for root in roots for node in ast.walk(root) if isinstance(node, ast.Name)]
        # A variable that is also read in another way is no subset: `params[:n]`, `params[n:]`.
        other_names = {node.id for node in nodes if node not in remover.new_nodes}
        if other_names.isdisjoint(selections):
            used = {node.id: selections[node.id] for node in nodes if node in remover.new_nodes}
            return composition._replace(selections=used) if used or not literal else None
        selections = {name: text for name, text in selections.items() if name not in other_names}
    return None


def _find_selections(graph: DependencyGraph, site: CallSite) -> dict[str, str]:
    """Return the last expression that selects several rows of each input."""
    counters = {
        ast.unparse(loop.target)
        for loop in site.loops
        if isinstance(loop, ast.For) and ("range",) in NameUsage([loop.iter]).calls
    }
    selections = {}
    for root in (*(statement.node for statement in site.preceding), site.call):
        for node in ast.walk(root):
            match node:
                case ast.Subscript(
                    ast.Name(name),
                    ast.Tuple([rows, ast.Slice(None, None, None)]) | rows,
                    ast.Load(),
                ) if isinstance(rows, ast.Slice | ast.Name) and _is_input_name(graph, name):
                    if ast.unparse(rows) not in counters:
                        selections[name] = ast.unparse(node)
    return selections


# Functions that the program never calls


def _reads_name(step: Step, name: str) -> bool:
    usages = filter(None, (step.usage, step.usage.deferred))
    return any(name in read for usage in usages for read in usage.reads)


def _list_assumed_sites(
    graph: DependencyGraph, definition: Definition, parameters: Sequence[str]
) -> list[CallSite]:
    """Return a call of `definition` after each function of the inputs, the likeliest first."""
    step, module = definition.step, graph.registry.get_owner(definition.step)
    names = [
        name
        for name in _list_required_parameters(definition.node)
        if name in parameters and not _is_input_name(graph, name)
    ]
    ranked_sites = []
    for other in module.steps if names else ():
        if not isinstance(forward := other.node, ast.FunctionDef):
            continue
        inputs, results = _list_required_parameters(forward), _list_result_names(forward)
        if not (results and all(_is_input_name(graph, name) for name in inputs)):
            continue
        targets = [name if name in names else "_" for name in results]
        unmatched = [name for name in names if name not in targets]
        # The output may have another name, unless the function has what it needs to compute it.
        if unmatched and targets[-1] == "_" and not {*inputs} <= {*parameters}:
            targets[-1] = unmatched[0]
        assignment = f"{', '.join(targets)} = {forward.name}({', '.join(inputs)})"
        statement = _set_line(ast.parse(assignment).body[0], forward)
        call = _set_line(
            ast.Call(ast.Name(CALLEE_NAME), list(map(ast.Name, parameters))), step.node
        )
        site = CallSite(step, call, [Statement(statement, other.cell, NameUsage([statement]))], [])
        ranked_sites.append(((len(unmatched), "forward" not in forward.name.lower()), site))
    return [site for _, site in sorted(ranked_sites, key=itemgetter(0))]


def _list_required_parameters(function: ast.AST) -> list[str]:
    assert isinstance(function, ast.FunctionDef)
    names = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
    return names[: len(names) - len(function.args.defaults)]


def _list_result_names(function: ast.FunctionDef) -> list[str]:
    """Return the source text of each value that the last statement of `function` returns."""
    match function.body[-1]:
        case ast.Return(ast.Tuple(values)):
            return list(map(ast.unparse, values))
        case ast.Return(ast.expr() as value):
            return [ast.unparse(value)]
    return []


def _set_line[T: ast.AST](root: T, statement: ast.stmt) -> T:
    """Give each node of `root` the first line of `statement`, and return `root`."""
    location = ast.Pass(
        lineno=statement.lineno, end_lineno=statement.lineno, col_offset=0, end_col_offset=0
    )
    for node in ast.walk(root):
        ast.copy_location(node, location)
    return root
