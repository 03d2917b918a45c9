"""The caller's own source files, and the statement that contains each subexpression."""

import ast
import linecache
import os
import sys
import sysconfig
from collections.abc import Callable
from typing import Any, NamedTuple

from grader.load.cell import Cell
from grader.load.python.source_map import SourceMap
from grader.paths import is_installed_file
from grader.trace.expressions import ExpressionSite, list_called_files

LIBRARY_PREFIXES = (
    "<frozen ",
    sysconfig.get_path("stdlib") + os.sep,
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
)


class Statement(NamedTuple):
    """A statement of a function. Of a compound statement, only the header counts."""

    filename: str
    node: ast.stmt
    function: ast.FunctionDef | None
    loops: tuple[ast.stmt, ...]  # those of the function that contain it

    @property
    def target(self) -> ast.expr | None:
        """The one variable, item or attribute that it assigns."""
        match self.node:
            case ast.Assign([target]) | ast.AugAssign(target) | ast.AnnAssign(target):
                return None if isinstance(target, ast.Tuple | ast.List) else target
        return None

    @property
    def may_write_in_place(self) -> bool:
        has_output = any(getattr(node, "arg", None) == "out" for node in ast.walk(self.node))
        is_update = isinstance(self.node, ast.AugAssign | ast.Expr)
        return is_update or has_output or isinstance(self.target, ast.Subscript)


class Sources:
    """The files outside any library whose functions run during `call`, if their text is known.

    Attributes:
        files: the globals of each file, by its `co_filename`.
    """

    def __init__(self, call: Callable[[], object]) -> None:
        self.files: dict[str, dict[str, Any]] = {}
        cells = {}
        for filename, namespace in list_called_files(call).items():
            is_library = is_installed_file(filename) or filename.startswith(LIBRARY_PREFIXES)
            if not is_library and (text := "".join(linecache.getlines(filename, namespace))):
                self.files[filename] = namespace
                cells[filename] = Cell(filename, None, text)
        self.source_map = SourceMap(cells)
        self._roots = {filename: self.source_map.list_statements(filename) for filename in cells}
        self._statements: dict[ast.AST, Statement] = {}

    def find_statement(self, site: ExpressionSite) -> Statement:
        if site.node not in self._statements:
            self._statements[site.node] = self._search_statement(site)
        return self._statements[site.node]

    def _search_statement(self, site: ExpressionSite) -> Statement:
        path: list[Any] = []
        children: list[Any] = list(self._roots[site.filename])
        while parent := next(
            (child for child in children if contains_node(child, site.node)), None
        ):
            path.append(parent)
            children = list(ast.iter_child_nodes(parent))
        statements = [node for node in path if isinstance(node, ast.stmt)]
        functions = [node for node in statements if isinstance(node, ast.FunctionDef)]
        loops = [node for node in statements[:-1] if isinstance(node, ast.For | ast.While)]
        function = functions[-1] if functions else None
        return Statement(site.filename, statements[-1], function, tuple(loops))


def format_position(filename: str, line: int) -> str:
    """Return the position as a traceback has it, which for a notebook names the cell."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and (label := shell.compile.format_code_name(filename)):
        return f"{' '.join(label)}, line {line}"
    return f'File "{filename}", line {line}'


def contains_node(outer: Any, inner: ast.expr | ast.stmt) -> bool:
    """Return whether `inner` starts within `outer`. They may be from two parses of one text."""
    if not hasattr(outer, "lineno"):  # such as a case of a match statement
        return any(contains_node(child, inner) for child in ast.iter_child_nodes(outer))
    start, end = (outer.lineno, outer.col_offset), (outer.end_lineno, outer.end_col_offset)
    return bool(start <= (inner.lineno, inner.col_offset) < end)
