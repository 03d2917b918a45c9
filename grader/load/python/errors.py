"""Convert an exception from the learner's code into a finding code and a message."""

import ast
import builtins
import errno
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from itertools import islice
from types import TracebackType
from typing import Any

import numpy as np

from grader.arrays import iter_leaves
from grader.load.cell import Cell
from grader.load.program import ErrorInfo
from grader.load.python.removed import find_replacement_advice
from grader.paths import is_installed_file

_MAX_MESSAGE_LENGTH = 400  # an exception's text may contain a whole array
_MAX_REPORTED_SHAPES = 6
_SHAPE_ERROR_PATTERN = (
    r"could not be broadcast|could not broadcast|non-broadcastable|not aligned|cannot reshape"
    r"|mismatch in its core dimension|does not have enough dimensions|shape mismatch"
    r"|input array dimensions|same number of dimensions|boolean index did not match"
    r"|must have the same shape|too many indices|is out of bounds for array of dimension"
    r"|dimension mismatch|inconsistent shapes|total size of new array|inhomogeneous shape"
)
# Errors that any array raises where a number is needed. One with a single element once did not.
_SCALAR_CONVERSION_PATTERN = (
    r"only (?:0-dimensional|integer scalar) arrays can be converted"
    r"|setting an array element with a sequence$"
    r"|%\w .*a real number.*, not (?:numpy\.)?(?:ndarray|matrix)"
)
# How the sandbox rejects a write, a connection or a new process.
_SANDBOX_ERRNOS = (
    errno.EPERM,
    errno.EACCES,
    errno.EROFS,
    errno.ENOSYS,
    errno.ENETUNREACH,
    errno.EFBIG,
)


class UnresolvedNameError(NameError):
    """The code read a global that the loader cannot, or will not, evaluate."""

    def __init__(self, error_info: ErrorInfo) -> None:
        super().__init__(error_info.message)
        self.error_info = error_info


class ExceptionContext:
    """The source line and variables of the learner's innermost frame; empty without a frame."""

    def __init__(
        self,
        traceback: TracebackType | None = None,
        cell: Cell | None = None,
        line_number: int = 0,
        list_statements: Callable[[str], list[ast.stmt]] = lambda _: [],
    ) -> None:
        frame = traceback.tb_frame if traceback else None
        self._traceback, self._list_statements = traceback, list_statements
        self.source_line = cell.get_location(line_number).source if cell else ""
        self.variables = {**frame.f_globals, **frame.f_locals} if frame else {}
        names = re.findall(r"(?<![\w.])\w+", self.source_line)
        self._line_variables = {name: self.variables.get(name) for name in names}
        self._preceding_lines = cell.lines[:line_number] if cell else []

    def get_arrays(self) -> dict[str, Any]:
        """Return the NumPy arrays that the line names."""
        return {
            name: value
            for name, value in self._line_variables.items()
            if type(value).__name__ in ("ndarray", "matrix")
        }

    def get_related_source(self) -> str:
        """Return the line, and the earlier lines that assign its floats and read-only arrays."""
        assignments = (
            line
            for line in self._preceding_lines
            if isinstance(value := self._line_variables.get(line.partition("=")[0].strip()), float)
            or (isinstance(value, np.ndarray) and not value.flags.writeable)
        )
        return "\n".join([self.source_line, *assignments])

    def list_operand_sizes(self) -> list[int]:
        """Return the sizes of the raising operation's arrays; none if an operand is unknown."""
        if not (operation := self._find_operation()):
            return []
        # Without the evaluator's built-ins, so that no further statement is executed.
        scope = self.variables | {"__builtins__": builtins}
        try:
            with redirect_stdout(None), warnings.catch_warnings(action="ignore"):
                expressions = map(ast.Expression, _iter_operands(operation))
                values = [eval(compile(node, "<operand>", "eval"), scope) for node in expressions]
        except Exception, SystemExit:
            return []
        return [
            leaf.size
            for _, leaf in iter_leaves(values, max_depth=2)
            if isinstance(leaf, np.ndarray)
        ]

    def _find_operation(self) -> ast.AST | None:
        """Return the innermost operation or assignment that contains the raising instruction."""
        if not self._traceback:
            return None
        code, index = self._traceback.tb_frame.f_code, self._traceback.tb_lasti // 2
        line, end_line, column, end_column = next(islice(code.co_positions(), index, None))
        operations = [
            node
            for statement in self._list_statements(code.co_filename)
            for node in ast.walk(statement)
            if isinstance(node, ast.Call | ast.BinOp | ast.Subscript | ast.Assign | ast.AugAssign)
            and not isinstance(getattr(node, "ctx", None), ast.Store)
            and (node.lineno, node.col_offset) <= (line or 0, column or 0)
            and (node.end_lineno or 0, node.end_col_offset or 0) >= (end_line or 0, end_column or 0)
        ]
        return operations[-1] if line and operations else None


def _iter_operands(operation: ast.AST) -> Iterator[ast.expr]:
    """Yield the operands, and the items of any that is a tuple, a slice or an assigned element."""
    for node in ast.iter_child_nodes(operation):
        is_target = isinstance(getattr(node, "ctx", None), ast.Store)
        if is_target or isinstance(node, ast.Tuple | ast.List | ast.Slice | ast.keyword):
            yield from _iter_operands(node)
        elif isinstance(node, ast.expr):
            yield node


def classify_exception(error: BaseException, context: ExceptionContext) -> ErrorInfo:
    """Describe `error`, without its frames."""
    text = _format_exception_text(error)
    summary = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if package := _find_broken_package(error):
        message = f"`{package}` cannot be imported ({summary})."
        return ErrorInfo("missing-module", message, [], module_name=package, import_failure=summary)
    if re.search(_SCALAR_CONVERSION_PATTERN, text):
        return ErrorInfo(*_classify_conversion(context), [], is_scalar_conversion=True)
    if advice := find_replacement_advice(summary, context.get_related_source()):
        return ErrorInfo("removed-api", advice, [])
    if isinstance(error, ModuleNotFoundError) and isinstance(error.name, str):
        message = f"`{error.name}` is neither installed nor among the submitted files."
        return ErrorInfo("missing-module", message, [], module_name=error.name.partition(".")[0])
    return ErrorInfo(*_classify_by_type(error, text, summary, context), [])


def _classify_conversion(context: ExceptionContext) -> tuple[str, str]:
    """Old NumPy converted an array of one element to a number. No version converts a larger one."""
    if min(context.list_operand_sizes(), default=1) == 1:
        return "removed-api", (
            "An array stands where one number is needed. NumPy no longer converts an array of one"
            " element by itself; use `.item()`."
        )
    message = "An array with several entries stands where one number is needed."
    if re.search(r"\bmath\.|(?<![\w.])(?:exp|log)\(", context.source_line):
        message += " The functions of `math` take one number; use NumPy's."
    return "exception", message


def _classify_by_type(
    error: BaseException, text: str, summary: str, context: ExceptionContext
) -> tuple[str, str]:
    """Return the finding code and the message."""
    match error:
        case MemoryError():
            return "out-of-memory", f"The function ran out of memory. {text}".strip()
        case RecursionError():
            return "exception", "A function calls itself without end (RecursionError)."
        case SystemExit():
            return "exited", "The function ends the program with exit() instead of returning."
        case EOFError() if "input" in text + context.source_line:
            return "blocked", "The function waits for input(), and nobody is there to type."
        case TypeError() if re.search(r"bitwise_xor|for \^", text):
            return "exception", "In Python `^` is not a power. Use `**`."
        case OSError() if _is_sandbox_error(error):
            message = (
                f"The function tried to use a file, the network or another program ({summary})."
            )
            return "blocked", message
        case FileNotFoundError():
            return "exception", f"{summary}. Files are not available; use the function's arguments."
        case ImportError():
            return "missing-module", f"An import failed: {text}."
        case UnboundLocalError():
            return "undefined-name", f"A variable is read before it is given a value: {text}."
        case NameError():
            return "undefined-name", _describe_name_error(error, text, context)
        case ValueError() | IndexError() if re.search(_SHAPE_ERROR_PATTERN, text):
            return "shape-mismatch", f"The shapes do not fit: {text}.{_describe_shapes(context)}"
    return "exception", summary


def _format_exception_text(error: BaseException) -> str:
    try:
        return " ".join(str(error)[:_MAX_MESSAGE_LENGTH].split()).rstrip(".")
    except Exception:  # the `__str__` of a learner's exception class may raise
        return ""


def _find_broken_package(error: BaseException) -> str | None:
    """Return the installed top-level package whose own import raised `error`, if any."""
    if isinstance(error, MemoryError):
        return None
    traceback = error.__traceback__
    while traceback:
        code, name = traceback.tb_frame.f_code, str(traceback.tb_frame.f_globals.get("__name__"))
        if code.co_name == "<module>" and is_installed_file(code.co_filename):
            return None if "." in name else name
        traceback = traceback.tb_next
    return None


def _is_sandbox_error(error: OSError) -> bool:
    return (
        isinstance(error, PermissionError)
        or error.errno in _SANDBOX_ERRNOS
        or type(error).__module__ == "socket"
    )


def _describe_name_error(error: NameError, text: str, context: ExceptionContext) -> str:
    name = getattr(error, "name", None)
    if not name or "free variable" in text:
        return f"{text}."
    for variable in context.variables:
        if variable != name and variable.lower() == name.lower():
            return f"`{name}` is not defined. Did you mean `{variable}`?"
    return f"`{name}` is not defined."


def _describe_shapes(context: ExceptionContext) -> str:
    """Return a sentence with the shapes of the line's arrays, which NumPy's message often omits."""
    shapes = [f"`{name}` has shape {array.shape}" for name, array in context.get_arrays().items()]
    return f" On this line {', '.join(shapes[:_MAX_REPORTED_SHAPES])}." if shapes else ""
