"""Running the reference with each of its operations made by a hook, which can record or vary it.

The hook calls a rewritten copy of each function that it reaches. The reference itself is never
changed, so a variation cannot affect the expected values, not even in another thread.
"""

import ast
import copy
import linecache
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from grader.diagnose.reference_trace import is_reference_file
from grader.spec.mistake import inject_mistakes
from grader.trace.rewriting import (
    build_hook_attribute,
    build_hook_call,
    compile_functions,
    get_code_key,
)

# The names of the functions in `operator`.
OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.USub: "neg",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Lt: "lt",
    ast.LtE: "le",
}
# These inspect the frame that calls them, so the hook cannot call them in its place.
FRAME_FUNCTIONS = ("super", "locals", "globals", "vars", "eval", "exec")
# The built-in references make 100 to 200 operations, and 3,000 for a short gradient descent.
MAX_OPERATIONS_PER_CALL = 10_000
_PYTHON_CALLABLE_TYPES = frozenset({FunctionType, MethodType, partial})
_ARRAY_TYPES = (np.ndarray, np.generic)


class Operation(NamedTuple):
    """One execution of an operator or a call. A method's array is its first operand."""

    function: Callable[..., Any]
    operands: tuple[Any, ...]
    keywords: Mapping[str, Any]
    result: Any = None

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", ""))

    def run(self) -> Any:
        return self.function(*self.operands, **self.keywords)


type History = Mapping[int, Sequence[Operation]]  # by site: the operation's index in the source
# Computes the result of an operation in another way. It may use the values of earlier ones.
type Change = Callable[[Operation, History], Any]


class Position(NamedTuple):
    site: int
    occurrence: int | None  # counts the executions of the site; None stands for all of them


class OperationLimitError(Exception):
    """A call has made too many operations, as in a loop that a change has made infinite."""


class OperationHook:
    """What the rewritten code calls. `operation_count` is the total of all calls."""

    operator, index = operator, np.s_

    def __init__(self, reference: Callable[..., Any]) -> None:
        self.operation_count = 0
        self._reference = reference.func if isinstance(reference, partial) else reference
        self._site_count = 0
        self._codes: dict[Hashable, CodeType] = {}
        self._statements_by_file: dict[str, list[ast.stmt]] = {}  # those not yet rewritten
        self._rewritten_codes: dict[CodeType, CodeType | None] = {}
        self._copies: dict[FunctionType, FunctionType] = {}
        self._changes: dict[int, tuple[int | None, Change]] = {}
        self._history: defaultdict[int, list[Operation]] = defaultdict(list)
        self._order: list[Position] | None = None
        self._max_operation_count = 0
        self._is_running = False

    def record(self, function: Callable[[], Any]) -> tuple[Any, History, list[Position]]:
        """Return the result, copies of all operations, and the order in which they ended."""
        order = self._order = []
        try:
            return self.call(function), self._history, order
        finally:
            self._order = None

    def call(
        self, function: Callable[[], Any], changes: Mapping[Position, Change] = frozendict()
    ) -> Any:
        """Call `function` with `changes` in addition to those of any enclosing call."""
        outer_changes, is_nested = self._changes, self._is_running
        if not is_nested:
            self._history = defaultdict(list)
            self._max_operation_count = self.operation_count + MAX_OPERATIONS_PER_CALL
        self._changes = outer_changes | {
            site: (occurrence, change) for (site, occurrence), change in changes.items()
        }
        self._is_running = True
        try:
            return self._find_copy(function)()
        finally:
            self._changes, self._is_running = outer_changes, is_nested

    def apply(self, site: int, function: Any, /, *operands: Any, **keywords: Any) -> Any:
        self.operation_count += 1
        if self.operation_count > self._max_operation_count:
            raise OperationLimitError
        if (function_type := type(function)) in _PYTHON_CALLABLE_TYPES:
            function = self._find_copy(function)
        elif function_type is BuiltinMethodType and isinstance(function.__self__, _ARRAY_TYPES):
            array = function.__self__
            function, operands = getattr(type(array), function.__name__), (array, *operands)

        executions = self._history[site]
        recorded_operands = operands if self._order is None else tuple(map(copy_array, operands))
        if site in self._changes and self._changes[site][0] in (None, len(executions)):
            result = self._changes[site][1](Operation(function, operands, keywords), self._history)
        else:
            result = function(*operands, **keywords)
        if self._order is None:  # The constructor of a named tuple costs more than most operations.
            executions.append(tuple.__new__(Operation, (function, operands, keywords, result)))
        else:
            self._order.append(Position(site, len(executions)))
            executions.append(Operation(function, recorded_operands, keywords, copy_array(result)))
        return result

    def _find_copy(self, function: Any) -> Any:
        """Return the rewritten version of `function`, or `function` if it is a library's."""
        if type(function) is MethodType:
            return MethodType(self._find_copy(function.__func__), function.__self__)
        if type(function) is partial:
            return partial(self._find_copy(function.func), *function.args, **function.keywords)
        if type(function) is not FunctionType:
            return function
        if function not in self._copies:
            self._copies[function] = self._copy_function(function)
        return self._copies[function]

    def _copy_function(self, function: FunctionType) -> FunctionType:
        if function.__code__ not in self._rewritten_codes:
            self._rewritten_codes[function.__code__] = self._rewrite_code(function)
        if not (code := self._rewritten_codes[function.__code__]):
            return function
        defaults, closure = function.__defaults__, function.__closure__
        return FunctionType(
            code, function.__globals__, None, defaults, closure, function.__kwdefaults__
        )

    def _rewrite_code(self, function: FunctionType) -> CodeType | None:
        code, namespace = function.__code__, function.__globals__
        # The wrappers of injected mistakes are rewritten, since they lead on to the reference.
        is_wrapper = namespace is inject_mistakes.__globals__
        if not (is_wrapper or is_reference_file(code.co_filename, namespace, self._reference)):
            return None
        if code.co_filename not in self._statements_by_file:
            self._statements_by_file[code.co_filename] = _parse_file(code.co_filename)
        pending = self._statements_by_file[code.co_filename]
        enclosing = (item for item in pending if (item.end_lineno or 0) >= code.co_firstlineno)
        if get_code_key(code) not in self._codes and (statement := next(enclosing, None)):
            pending.remove(statement)
            rewritten = _OperationRewriter(self._add_site).visit(statement)
            ast.fix_missing_locations(rewritten)
            self._codes |= compile_functions([rewritten], code.co_filename, self)
        return self._codes.get(get_code_key(code))

    def _add_site(self) -> int:
        self._site_count += 1
        return self._site_count


def copy_array(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def _parse_file(filename: str) -> list[ast.stmt]:
    linecache.checkcache(filename)  # with --watch, the instructor may have edited it
    return ast.parse("".join(linecache.getlines(filename))).body


class _OperationRewriter(ast.NodeTransformer):
    """Turns `a + b` into `hook.apply(site, hook.operator.add, a, b)`, and calls likewise."""

    def __init__(self, add_site: Callable[[], int]) -> None:
        self._add_site = add_site

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return self._apply_operator(node, OPERATOR_NAMES.get(type(node.op)), node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return self._apply_operator(node, OPERATOR_NAMES.get(type(node.op)), node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        name = OPERATOR_NAMES.get(type(node.ops[0])) if len(node.ops) == 1 else None
        return self._apply_operator(node, name, node.left, *node.comparators)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        index = ast.Subscript(build_hook_attribute("index"), node.slice)
        return self._apply_operator(node, "getitem", node.value, index)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if not (name := OPERATOR_NAMES.get(type(node.op))):
            return node
        current = copy.copy(node.target)
        current.ctx = ast.Load()
        value = self._apply_operator(node.value, f"i{name}", current, node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in FRAME_FUNCTIONS:
            return node
        return self._apply(node, node.func, node.args, node.keywords)

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node  # a pattern such as -1 must stay a literal

    def _apply_operator(self, node: ast.expr, name: str | None, *operands: ast.expr) -> ast.expr:
        if not name:
            return node
        return self._apply(node, ast.Attribute(build_hook_attribute("operator"), name), operands)

    def _apply(
        self,
        node: ast.expr,
        function: ast.expr,
        operands: Sequence[ast.expr],
        keywords: Sequence[ast.keyword] = (),
    ) -> ast.expr:
        call = build_hook_call("apply", ast.Constant(self._add_site()), function, *operands)
        assert isinstance(call, ast.Call)
        call.keywords = list(keywords)
        return ast.copy_location(call, node)
