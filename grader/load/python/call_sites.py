"""Find where the learner's program calls one of its functions."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from grader.load.cell import Cell
from grader.load.python.dependencies import DependencyGraph
from grader.load.python.module import Module, Step
from grader.load.python.resolver import MODULE_END, Binding, Definition
from grader.load.python.usage import DottedName, NameUsage, get_dotted_name, get_parameter_names

_OPTIMIZER_PREFIXES = ("minimize", "fmin")


class Statement(NamedTuple):
    node: ast.stmt
    cell: Cell
    usage: NameUsage


class CallSite(NamedTuple):
    step: Step
    call: ast.Call
    preceding: list[Statement]  # in the same scope, in order
    loops: list[ast.stmt]  # those that enclose the call
    prepared_name: str = ""  # a further input of the forward pass; set by `composition.py`


def find_call_steps(graph: DependencyGraph, module: Module, definition: Definition) -> list[Step]:
    """Return the steps of `module` that call `definition`, or pass it to something that may.

    The call may be indirect, through the learner's other functions, lambdas and objects.
    """

    def is_plain_value(binding: Binding) -> bool:
        return not any(_holds_code(graph, step) for step in binding.steps)

    def reaches_definition(step: Step) -> bool:
        roots = graph.find_read_bindings(step.usage, module, step.position)
        reachable = graph.iter_reachable(roots, is_leaf=is_plain_value)
        return any(definition.step in binding.steps for binding in reachable)

    return [
        step
        for step in module.steps
        if step.usage.calls
        and not isinstance(step.node, ast.FunctionDef | ast.ClassDef)
        and not _is_wrapper(graph, step)
        and reaches_definition(step)
    ]


def _holds_code(graph: DependencyGraph, step: Step) -> bool:
    """Return whether `step` binds an import, a function, a class or an instance of one."""
    if step.imported or graph.resolver.resolve_step(step):
        return True
    match step.node:
        case ast.Assign(_, ast.Call(function)):
            module = graph.registry.get_owner(step)
            callee = graph.resolver.resolve_name(module, get_dotted_name(function), step.position)
            return callee is not None and isinstance(callee.node, ast.ClassDef)
    return False


def _is_wrapper(graph: DependencyGraph, step: Step) -> bool:
    """Return whether `step` only gives a function another name, as with `partial`."""
    return graph.resolver.resolve_step(step) is not None


def iter_optimizer_arguments(step: Step) -> Iterator[tuple[ast.Call, list[DottedName]]]:
    """Yield each call of a SciPy optimizer in `step`, with the names that it passes."""
    callees = step.usage.calls | (step.usage.deferred.calls if step.usage.deferred else set())
    if not any(callee[-1].startswith(_OPTIMIZER_PREFIXES) for callee in callees):
        return
    for node in ast.walk(step.node):
        if isinstance(node, ast.Call) and get_dotted_name(node.func)[-1].startswith(
            _OPTIMIZER_PREFIXES
        ):
            values = [*node.args, *(keyword.value for keyword in node.keywords)]
            yield node, list(map(get_dotted_name, values))


def iter_call_sites(
    graph: DependencyGraph, module: Module, step: Step, definition: Definition
) -> Iterator[CallSite]:
    """Yield the calls in a script, a `main()` or a training loop. Any other is a helper's."""
    is_function = isinstance(step.node, ast.FunctionDef)
    usage = step.usage.deferred if is_function else step.usage
    position = MODULE_END if is_function else step.position
    callees = {
        callee
        for callee in (usage.calls & usage.reads if usage else ())
        if callee[-1] in definition.step.names
        and graph.resolver.resolve_name(module, callee, position) == definition
    }
    if not callees:
        return
    if isinstance(step.node, ast.FunctionDef):
        block, earlier, needs_loop = step.node.body, [], bool(get_parameter_names(step.node))
    else:
        block, needs_loop = [step.node], False
        earlier = [
            Statement(other.node, other.cell, other.usage)
            for other in module.steps[: step.position]
            if {*other.conditions} <= {*step.conditions} and not _holds_code(graph, other)
        ]
    for statement, preceding, loops in _iter_simple_statements(block, [], []):
        for node in ast.walk(statement) if loops or not needs_loop else ():
            if isinstance(node, ast.Call) and get_dotted_name(node.func) in callees:
                local = [Statement(other, step.cell, NameUsage([other])) for other in preceding]
                yield CallSite(step, node, earlier + local, loops)


def _iter_simple_statements(
    block: list[ast.stmt], preceding: list[ast.stmt], loops: list[ast.stmt]
) -> Iterator[tuple[ast.stmt, list[ast.stmt], list[ast.stmt]]]:
    """Yield each statement of `block`, the statements that precede it, and its enclosing loops."""
    for index, statement in enumerate(block):
        earlier = preceding + block[:index]
        match statement:
            case ast.For(body=body) | ast.While(body=body):
                yield from _iter_simple_statements(body, earlier, [*loops, statement])
            case ast.If(body=body) | ast.With(body=body) | ast.Try(body=body):
                yield from _iter_simple_statements(body, earlier, loops)
            case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Return():
                yield statement, earlier, loops
