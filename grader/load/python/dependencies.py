"""Static analysis of the globals that code depends on, and of its side effects."""

import ast
import builtins
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cache

from grader.load.python.module import Module, Step
from grader.load.python.parsing import InvalidStatement
from grader.load.python.resolver import MODULE_END, Binding, Resolver
from grader.load.python.usage import DottedName, NameUsage


class Effect(Enum):
    """A side effect. Its value completes the message "`X` comes from ..."."""

    LOADING = "loading a file"
    INPUT = "asking for input"
    PLOTTING = "plotting"
    TRAINING = "training"
    RANDOM = "random numbers"


# The effect of a library call is inferred from its name, because nothing is imported at load time.
# The module takes precedence over the function's full name, and that over its prefix.
_EFFECTS_BY_MODULE = {
    **dict.fromkeys(("plt", "pyplot", "sns"), Effect.PLOTTING),
    **dict.fromkeys(("requests", "subprocess"), Effect.LOADING),
    "random": Effect.RANDOM,
}
_EFFECTS_BY_FUNCTION = {
    **dict.fromkeys(("open", "load", "save", "File", "listdir", "system"), Effect.LOADING),
    "getoutput": Effect.LOADING,
    **dict.fromkeys(("plot", "figure", "show"), Effect.PLOTTING),
    "train": Effect.TRAINING,
    "input": Effect.INPUT,
    "normal": Effect.RANDOM,
}
_FUNCTION_PREFIXES_BY_EFFECT = {
    Effect.LOADING: (
        *("load_", "read_", "fetch_", "loadmat", "loadtxt", "genfromtxt", "fromfile", "imread"),
        *("memmap", "urlopen", "urlretrieve", "savemat", "savetxt", "upload"),
    ),
    Effect.INPUT: ("raw_input", "getpass", "parse_args"),
    Effect.PLOTTING: ("subplot", "imshow", "matshow", "savefig"),
    Effect.TRAINING: ("minimize", "fmin", "basinhopping", "least_squares", "check_grad"),
    Effect.RANDOM: ("rand", "default_rng", "RandomState", "uniform", "permutation"),
}


def find_blocking_effect(effects: set[Effect]) -> Effect | None:
    """Return the first of `effects` that prevents execution: any effect but `RANDOM`."""
    blocking_effects = effects - {Effect.RANDOM}
    return next((effect for effect in Effect if effect in blocking_effects), None)


def _infer_call_effect(callee: DottedName) -> Effect | None:
    *module_names, function_name = callee
    for module_name in module_names:
        if module_name in _EFFECTS_BY_MODULE:
            return _EFFECTS_BY_MODULE[module_name]
    if function_name in _EFFECTS_BY_FUNCTION:
        return _EFFECTS_BY_FUNCTION[function_name]
    for effect, prefixes in _FUNCTION_PREFIXES_BY_EFFECT.items():
        if function_name.startswith(prefixes):
            return effect
    return None


class DependencyGraph:
    """The graph in which a binding points to its steps, and a step to the bindings that it reads.

    A global is *injectable* if the judge may set it. It is *data* if, in addition, the learner's
    file gives it no fixed value, for example because it is loaded from a file.
    """

    def __init__(self, resolver: Resolver, is_injectable_name: Callable[[str], bool]) -> None:
        self.resolver = resolver
        self.registry = resolver.registry
        self.is_injectable_name = is_injectable_name
        # Cached per instance; a decorator would keep every submission alive.
        self._find_dependencies = cache(self._compute_dependencies)
        self.find_step_effects = cache(self._compute_step_effects)
        self.find_injectable_dependencies = cache(self._compute_injectable_dependencies)
        self.find_dependents = cache(self._compute_dependents)
        self.is_injectable = cache(self._compute_is_injectable)
        self.is_data = cache(self._compute_is_data)

    def infer_call_effect(self, callee: DottedName) -> Effect | None:
        return _infer_call_effect(callee)

    def find_read_bindings(
        self, usage: NameUsage, module: Module, position: float, call: Step | None = None
    ) -> list[Binding]:
        """Return the bindings that code reads at `position`, and its functions during `call`."""
        reads = [(name, position) for name in usage.reads]
        if usage.deferred:
            find_position = self.resolver.find_read_position
            reads += [(name, find_position(module, name[0], call)) for name in usage.deferred.reads]
        return [
            *self.resolver.iter_bindings(module, name, read_position)
            for name, read_position in sorted(reads)
        ]

    def iter_reachable(
        self,
        roots: Iterable[Binding],
        is_leaf: Callable[[Binding], bool] | None = None,
        call: Step | None = None,
    ) -> Iterator[Binding]:
        """Yield `roots` and their dependencies breadth-first, not expanding where `is_leaf`."""
        queue = list(dict.fromkeys(roots))
        visited = set(queue)
        for binding in queue:  # grows during the loop
            yield binding
            if is_leaf and is_leaf(binding):
                continue
            for step in (*binding.steps, *self._find_registered_functions(binding)):
                for dependency in self._find_dependencies(step, call):
                    if dependency not in visited:
                        visited.add(dependency)
                        queue.append(dependency)

    def find_effects(self, usage: NameUsage, module: Module, position: float) -> set[Effect]:
        """Return the effects of code at `position`, including the learner's functions it calls."""
        effects: set[Effect] = set()
        queue = [(usage, module, position)]
        visited = set()
        for usage, module, position in queue:  # grows during the loop
            is_gradient_descent = usage.has_loop and usage.has_decrement
            if is_gradient_descent or usage.has_model_fit:
                effects.add(Effect.TRAINING)
            for callee in usage.calls:
                is_global = callee in usage.reads
                definition = (
                    self.resolver.resolve_name(module, callee, position) if is_global else None
                )
                if definition is None or isinstance(definition.node, ast.ClassDef):
                    if effect := self.infer_call_effect(callee):
                        effects.add(effect)
                elif definition.step not in visited and (body := definition.step.usage.deferred):
                    visited.add(definition.step)
                    queue.append((body, self.registry.get_owner(definition.step), MODULE_END))
        return effects

    def _find_registered_functions(self, binding: Binding) -> list[Step]:
        """Return the functions that decorators add to `binding`, as `@sigmoid.register` does."""
        history = self.resolver.get_write_index(binding.module).history.get(binding.name, [])
        return [
            step
            for step in history
            if isinstance(step.node, ast.FunctionDef) and binding.name not in step.names
        ]

    def _compute_dependencies(self, step: Step, call: Step | None) -> list[Binding]:
        module = self.registry.get_owner(step)
        bindings = self.find_read_bindings(step.usage, module, step.position, call)
        for condition in step.conditions:
            bindings += self._find_dependencies(condition.test, call)
        if step.imported and (target := self.registry.resolve_import(step.imported)):
            bindings += self.resolver.iter_bindings(*target, MODULE_END)
        return list(dict.fromkeys(bindings))

    def _compute_step_effects(self, step: Step) -> set[Effect]:
        if isinstance(step.node, ast.FunctionDef):
            return set()  # the evaluator checks each default argument separately
        return self.find_effects(step.usage, self.registry.get_owner(step), step.position)

    def _compute_injectable_dependencies(self, binding: Binding) -> frozenset[str]:
        """Return the names of the injectable globals that the value of `binding` depends on."""
        reachable = self.iter_reachable([binding])
        return frozenset(dependency.name for dependency in filter(self.is_injectable, reachable))

    def _compute_dependents(self, names: frozenset[str]) -> tuple[set[str], set[Step]]:
        """Return the globals and steps that may depend on `names`, at any position or module."""
        readers: dict[str | Step, list[Step]] = {}
        written_names: dict[Step, set[str]] = {}
        for module in self.registry.modules.values():
            written_names |= {step: set() for step in module.steps}
            for name, steps in self.resolver.get_write_index(module).history.items():
                for step in steps:
                    written_names.setdefault(step, set()).add(name)
        for step in written_names:
            for source in _iter_sources(step):
                readers.setdefault(source, []).append(step)
        queue: list[str | Step] = [*names]
        visited = set(queue)
        for source in queue:  # grows during the loop
            for step in readers.get(source, []):
                new_sources: set[str | Step] = {step, *written_names[step]}
                new_sources -= visited
                visited |= new_sources
                queue += new_sources
        dependent_steps = {source for source in visited if isinstance(source, Step)}
        return {source for source in visited if isinstance(source, str)}, dependent_steps

    def _compute_is_injectable(self, binding: Binding, has_any_name: bool = False) -> bool:
        """With `has_any_name`, return whether `binding` is a variable, whatever its name."""
        module, name, steps = binding
        # Reading a name that nothing assigns is the learner's mistake; injection would hide it.
        is_builtin = hasattr(builtins, name)
        is_written = name in self.resolver.get_write_index(module).bound_names
        may_be_assigned = steps or ((is_written or module.star_imports) and not is_builtin)
        if not name or name.startswith("__") or not may_be_assigned:
            return False
        return not any(map(self._is_code, steps)) and (
            has_any_name or self.is_injectable_name(name)
        )

    def _is_code(self, step: Step) -> bool:
        """Return whether `step` binds a function or a class, or imports a module or a library."""
        if self.resolver.resolve_step(step):
            return True
        return step.imported is not None and not self.registry.resolve_import(step.imported)

    def _compute_is_data(self, binding: Binding) -> bool:
        return self.is_injectable(binding) and any(
            map(self._has_unknown_value, self.iter_reachable([binding]))
        )

    def _has_unknown_value(self, binding: Binding) -> bool:
        if not binding.steps:
            is_star_imported = binding.module.star_imports and not self.is_injectable(binding)
            return not (is_star_imported or hasattr(builtins, binding.name))
        return any(self.find_step_effects(step) or _is_placeholder(step) for step in binding.steps)


def _iter_sources(step: Step) -> Iterator[str | Step]:
    """Yield the tests of `step`, and each name that it reads, also as a module's attribute."""
    yield from (condition.test for condition in step.conditions)
    for usage in filter(None, (step.usage, step.usage.deferred)):
        for dotted_name in usage.reads:
            yield from dotted_name
    if step.imported and step.imported.attribute:
        yield step.imported.attribute


def _is_placeholder(step: Step) -> bool:
    match step.node:
        case InvalidStatement() | ast.Assign(_, ast.Constant(None)):
            return True
    return False
