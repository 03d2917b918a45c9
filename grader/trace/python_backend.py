"""The `TraceBackend` for Python."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from types import CodeType, FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from grader.arrays import iter_leaves
from grader.load.python.live import LiveProgram
from grader.load.python.source_map import SourceMap
from grader.location import SourceLocation
from grader.trace.backend import Edit, EditRequest, Substitution
from grader.trace.edit_scope import list_nodes
from grader.trace.edits import iter_edits
from grader.trace.resizing import replace_size_constant
from grader.trace.rewriting import (
    build_hook_attribute,
    build_hook_call,
    compile_functions,
    copy_node,
    find_functions,
    locate_new_nodes,
    replace_code,
    select_code,
)
from grader.trace.substitution import Substituter, wrap_statement
from grader.trace.tracer import MAX_VALUES, Tracer
from grader.trace.variables import CONTAINER_LIMITS

type Node = ast.stmt | ast.expr

# A change may make a loop endless. A call with more iterations is too long to have been traced.
MAX_ITERATIONS = MAX_VALUES // 2
_ALLOCATION_EXPONENTS = frozendict(zeros=1, ones=1, arange=1, eye=2)
_SIMPLE_STATEMENTS = (
    *(ast.AnnAssign, ast.Assign, ast.AugAssign, ast.Expr),
    *(ast.Break, ast.Continue, ast.Return),
)

# A search for functions takes tens of milliseconds in a process as large as a notebook's kernel.
_live_functions: WeakKeyDictionary[SourceMap, list[FunctionType]] = WeakKeyDictionary()


class TrialLimitError(SystemExit):
    """A `SystemExit`, so that `except Exception` in the changed code does not catch it."""


class _LimitedNumpy:
    """NumPy for an edit, which may pass an array of labels as a shape and so ask for gigabytes."""

    def __init__(self, hook: _Hook) -> None:
        self._hook = hook

    def __getattr__(self, name: str) -> Any:
        if name not in _ALLOCATION_EXPONENTS:
            return getattr(np, name)

        def allocate(shape: Any, *arguments: Any, **keywords: Any) -> Any:
            size = np.prod(shape, dtype=float) ** _ALLOCATION_EXPONENTS[name]
            if not size <= self._hook.max_size:
                raise TrialLimitError
            return getattr(np, name)(shape, *arguments, **keywords)

        return allocate


class _Hook:
    """What rewritten code refers to."""

    def __init__(self) -> None:
        self.numpy = _LimitedNumpy(self)
        self.variant_index = self.iteration_count = self.max_size = 0
        self.substituter = Substituter({})

    def replace_result(self, result: Any) -> Any:
        return self.substituter.replace_result(result)

    def limit_size(self, *values: Any) -> Any:
        """Return the last of `values`. An edit in a loop may make one grow exponentially."""
        for value in values:
            size = len(value) if isinstance(value, list | tuple) else getattr(value, "size", 0)
            if isinstance(value, int):
                size = value.bit_length()
            if isinstance(size, int) and size > self.max_size:
                raise TrialLimitError
        return values[-1]

    def count_iteration(self) -> None:
        self.iteration_count += 1
        if self.iteration_count > MAX_ITERATIONS:
            raise TrialLimitError


class _Slot(NamedTuple):
    """Where a simple statement, the expression in a header, or a lambda's body is in its tree."""

    node: Node
    parent: ast.AST
    field: str
    function: ast.FunctionDef | ast.Lambda
    root: ast.stmt  # the top-level statement
    filename: str


class PythonBackend:
    def __init__(self, program: SourceMap, namespaces: Sequence[dict[str, Any]] = ()) -> None:
        self._program, self._namespaces = program, namespaces  # see `find_functions`
        self._resize: Callable[[CodeType], CodeType] = lambda code: code

    @cached_property
    def _functions(self) -> list[FunctionType]:
        """A loader may create functions at any call, but a live program's already exist."""
        program = self._program
        if not isinstance(program, LiveProgram):
            return find_functions(program.has_code_file, self._namespaces)
        if program not in _live_functions:
            namespaces = self._namespaces or program.list_namespaces()
            _live_functions[program] = find_functions(program.has_code_file, namespaces)
        return _live_functions[program]

    def record(self, has_mutated_arguments: Callable[[], object]) -> Tracer:
        return Tracer(self._program, has_mutated_arguments)

    @contextmanager
    def replace_size(self, old_size: int, new_size: int) -> Iterator[None]:
        previous_resize = self._resize
        self._resize = lambda code: replace_size_constant(code, old_size, new_size)
        try:
            with replace_code(self._functions, self._resize):
                yield
        finally:
            self._resize = previous_resize

    def iter_substitutions(self, substitutions: Sequence[Substitution]) -> Iterator[None]:
        slots = self._find_slots(substitutions[0].location)
        # A header assigns nothing that can be replaced. Of `a = 1; b = a`, the trace has the end.
        slots = [slot for slot in slots if slot.field not in ("iter", "test")]
        for slot in slots[-1:]:
            with self._install(slot, wrap_statement(slot.node)) as hook:
                for substitution in substitutions:
                    hook.substituter, hook.iteration_count = Substituter(substitution.values), 0
                    yield

    def iter_edits(self, request: EditRequest) -> Iterator[Edit]:
        slots = self._find_slots(request.location)
        all_edits = (
            (slot, *edited)
            for slot in slots
            for edited in iter_edits(slot.node, slot.function, request.kinds)
        )
        selected = islice(all_edits, request.start, request.stop)
        # All the edits of a statement are compiled together, which costs less than a call of each.
        for slot, group in groupby(selected, key=itemgetter(0)):
            _, edits, builders = zip(*group, strict=True)
            variants = [_limit_size(build_variant()) for build_variant in builders]
            with self._install(slot, _select_variant(variants)) as hook:
                hook.max_size = request.max_size
                for index, edit in enumerate(edits):
                    hook.variant_index, hook.iteration_count = index, 0
                    yield edit

    def _find_slots(self, location: SourceLocation) -> list[_Slot]:
        filename = self._program.get_code_filename(location.file, location.cell)
        return [
            _Slot(node, parent, field, function, root, filename)
            for root in self._program.list_statements(filename)
            if root.lineno <= (location.line or 0) <= (root.end_lineno or 0)
            for node, parent, field, function in _iter_slots(root, None)
            if (parent if field in ("iter", "test") else node).lineno == location.line
        ]

    @contextmanager
    def _install(self, slot: _Slot, replacement: Node) -> Iterator[_Hook]:
        """Within the block, the program runs with `replacement` in `slot`."""
        hook = _Hook()
        # The tree is changed and restored, since a copy costs more than the compilation.
        with ExitStack() as stack:

            def set_field(node: ast.AST, field: str, value: object) -> None:
                stack.callback(setattr, node, field, getattr(node, field))
                setattr(node, field, value)

            nodes = list_nodes(slot.root)
            loops = [node for node in nodes if isinstance(node, ast.For | ast.While)]
            locate_new_nodes(replacement, slot.node)
            siblings = getattr(slot.parent, slot.field)
            if isinstance(siblings, list):
                siblings = [replacement if node is slot.node else node for node in siblings]
            set_field(slot.parent, slot.field, siblings if siblings != slot.node else replacement)
            for loop in loops:
                counter = locate_new_nodes(ast.Expr(build_hook_call("count_iteration")), loop)
                set_field(loop, "body", [counter, *loop.body])
            select = select_code(compile_functions([slot.root], slot.filename, hook))
        with (
            replace_code(self._functions, lambda code: self._resize(select(code))),
            _protect_globals(self._functions),
        ):
            yield hook


@contextmanager
def _protect_globals(functions: Sequence[FunctionType]) -> Iterator[None]:
    """Make the global arrays read-only. In a notebook, they are the learner's live data."""
    arrays = [
        item
        for function in functions
        for name in function.__code__.co_names
        for _, item in iter_leaves(function.__globals__.get(name), **CONTAINER_LIMITS)
        if isinstance(item, np.ndarray) and item.flags.writeable
    ]
    try:
        for array in arrays:
            array.flags.writeable = False
        yield
    finally:
        # A view can be made writeable only after its base.
        for array in sorted(arrays, key=lambda array: array.base is not None):
            with suppress(ValueError):
                array.flags.writeable = True


def _iter_slots(
    parent: Any, function: ast.FunctionDef | ast.Lambda | None
) -> Iterator[tuple[Any, Any, str, ast.FunctionDef | ast.Lambda]]:
    """Yield the node, parent, field and enclosing function of each slot below `parent`."""
    if isinstance(parent, ast.FunctionDef):
        function = parent
    elif isinstance(parent, ast.Assign) and isinstance(parent.value, ast.Lambda):
        yield parent.value.body, parent.value, "body", parent.value
    for field in ("iter", "test"):
        if function and isinstance(parent, ast.For | ast.If | ast.While) and hasattr(parent, field):
            yield getattr(parent, field), parent, field, function
    for field in ("body", "handlers", "orelse", "finalbody"):
        for node in getattr(parent, field, ()):
            if function and isinstance(node, _SIMPLE_STATEMENTS):
                yield node, parent, field, function
            yield from _iter_slots(node, function)


def _limit_size(node: Node) -> Node:
    """Return an assignment that passes its value through `hook.limit_size`."""
    if not isinstance(node, ast.Assign | ast.AugAssign):
        return node
    operands = [node.value]
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        operands.insert(0, ast.Name(node.target.id))
    limited = copy_node(node)
    limited.value = locate_new_nodes(build_hook_call("limit_size", *operands), node)
    return limited


def _select_variant(variants: Sequence[Any], offset: int = 0) -> Node:
    """Return code that runs the one of `variants` at `hook.variant_index`, by binary search."""
    if len(variants) == 1:
        return variants[0]  # type: ignore[no-any-return]
    half = len(variants) // 2
    index = build_hook_attribute("variant_index")
    test = ast.Compare(index, [ast.Lt()], [ast.Constant(offset + half)])
    first: Any = _select_variant(variants[:half], offset)
    second: Any = _select_variant(variants[half:], offset + half)
    if isinstance(first, ast.expr):
        return ast.IfExp(test, first, second)
    return ast.If(test, [first], [second])
