"""Find the globals whose evaluated value may differ from the one in the learner's own run.

The evaluator keeps a global's earlier value if it cannot execute a step that may change it, and
takes a branch whose test it cannot evaluate. Such a value must not settle a calling convention.
"""

import ast
from collections.abc import Callable, Iterator

from grader.load.python.module import Module, Step
from grader.load.python.resolver import Definition, Resolver
from grader.load.python.usage import NameUsage, get_dotted_name, get_parameter_names


def iter_uncertain_names(
    resolver: Resolver,
    module: Module,
    call: Step | None,
    has_failed: Callable[[Step], bool],
    executed: Definition | None = None,
) -> Iterator[str]:
    """Yield the uncertain globals of `module` at the step `call`, or else at its end.

    The earlier calls of the function `executed` have run, so their changes are certain.
    """
    index = resolver.get_write_index(module)
    call_conditions = call.conditions if call else ()
    for step in module.steps[: call.position if call else None]:
        known_writes = index.mutations[step] | index.call_writes[step]
        tests = (item.test for item in step.conditions if item not in call_conditions)
        if any(map(has_failed, tests)) and not resolver.resolve_step(step):
            yield from step.names | known_writes
        if has_failed(step):
            yield from known_writes
        if not isinstance(step.node, ast.FunctionDef | ast.ClassDef):
            yield from {*_iter_callee_writes(resolver, module, step, executed)} - known_writes


def _iter_callee_writes(
    resolver: Resolver, module: Module, step: Step, executed: Definition | None
) -> Iterator[str]:
    """Yield the globals that the learner's functions, in any module, may change during `step`."""
    for node in ast.walk(step.node) if step.usage.calls else ():
        if not isinstance(node, ast.Call):
            continue
        callee = resolver.resolve_name(module, get_dotted_name(node.func), step.position)
        if not (callee and isinstance(callee.node, ast.FunctionDef)) or callee == executed:
            continue
        owner = resolver.registry.get_owner(callee.step)
        writes = resolver.get_write_index(owner).find_function_writes(callee.node, step.position)
        if owner is module:
            yield from writes.names
        arguments = dict(zip(get_parameter_names(callee.node), node.args, strict=False))
        arguments |= {keyword.arg or "": keyword.value for keyword in node.keywords}
        mutated = (arguments[name] for name in writes.mutated_parameters & arguments.keys())
        # A name that the step assigns gets the result, as in `y = relabel(y)`.
        yield from {name for name, *_ in NameUsage(mutated).reads} - step.usage.bound_names
