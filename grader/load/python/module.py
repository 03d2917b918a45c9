"""One Python file as a flat list of steps, each of which can be executed separately.

A step is a top-level statement. `if`, `try` and `with` are flattened: each statement in their
bodies becomes a step that records the conditions under which it would execute.
"""

import ast
import copy
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from grader.load.cell import Cell
from grader.load.program import ErrorInfo
from grader.load.python.ipython import CellMagic, find_non_python_magic
from grader.load.python.marimo import flatten_marimo_cells
from grader.load.python.parsing import InvalidStatement, parse_cell
from grader.load.python.usage import (
    DottedName,
    NameUsage,
    get_bound_name,
    get_dotted_name,
    get_parameter_names,
)

# Marks the names that the loader generates, which cannot collide with an identifier. For example,
# `import math` inside a function becomes the global "math@12", where 12 is the step's position.
SYNTHETIC_MARKER = "@"
# The name to which the test of an `if` is assigned.
CONDITION_NAME = f"{SYNTHETIC_MARKER}test"

# Replaces `%pylab` and `from pylab import *`, so that numerical names do not import Matplotlib.
_PYLAB_IMPORTS = """\
import numpy, numpy as np, matplotlib.pyplot as plt
from matplotlib.pyplot import *
from numpy.random import *
from numpy.linalg import *
from numpy import *
"""


class Import(NamedTuple):
    """One imported name. `from ..a.b import c` has level 2, module ("a", "b"), attribute "c"."""

    importer_path: str  # the file that contains the statement
    level: int
    module: DottedName
    attribute: str | None = None

    def drop_attribute(self) -> Import:
        return self._replace(attribute=None)

    def truncate_module(self, length: int) -> Import:
        return self._replace(module=self.module[:length])

    def extend_module(self, *names: str) -> Import:
        return self._replace(module=(*self.module, *names))


class Condition(NamedTuple):
    test: Step  # assigns `CONDITION_NAME`
    expected: bool  # False in an `else` branch


class Step:
    """One statement. `position` is its index among the steps of its module."""

    def __init__(self, node: ast.stmt, cell: Cell, position: int) -> None:
        self.node = node
        self.cell = cell
        self.position = position
        self.usage = usage = NameUsage([node])
        # The globals that it assigns or mutates.
        self.names = usage.bound_names | usage.mutated_names
        self.names -= usage.loop_variables | usage.deleted_names | {""}
        self.imported: Import | None = None
        self.conditions: tuple[Condition, ...] = ()  # of the enclosing `if` statements
        self.is_in_try = False
        self.try_steps: list[Step] = []  # for a step in an `except` clause, the body of the `try`
        # For such a step, the exceptions that each clause names, up to and including its own.
        self.handled_names: list[set[str]] = []
        self.guards: list[Step] = []  # the earlier existence checks of the enclosing `try` bodies
        self.is_context_entry = False  # `with manager as name`, stored as `name = manager`

    @property
    def is_unconditional(self) -> bool:
        return not (self.conditions or self.is_in_try or self.try_steps)

    @property
    def is_existence_check(self) -> bool:
        """Whether, in a `try` body, it tests that a module or a name exists."""
        if self.imported or isinstance(self.node, ast.Raise | ast.Assert):
            return True
        return bool(self.usage.reads) and not self.usage.calls

    def is_mutation_of(self, name: str) -> bool:
        """Return whether it modifies the object in place without rebinding `name`."""
        return name in self.usage.mutated_names and name not in self.usage.bound_names

    def is_attribute_assignment_to(self, name: str) -> bool:
        match self.node:
            case ast.Assign([ast.Attribute(ast.Name(owner_name))]):
                return owner_name == name
        return False


class Module:
    """A file's steps and, once a `ModuleRegistry` has added it, the history of each global."""

    def __init__(self, path: str, cells: list[Cell], is_main: bool = False) -> None:
        self.path = path
        self.cells = cells
        self.written_files: dict[str, list[Cell]] = {}  # by the file name in `%%writefile`
        builder = _StepBuilder(is_main)
        for cell in cells:
            magic = find_non_python_magic(cell)
            # The cells of a written file belong to the notebook, and start with `%%writefile`.
            if magic is None or cell.file != path:
                builder.add_cell(cell)
            else:
                self._record_written_file(cell, magic)
        self.steps = builder.steps
        self.imports = builder.imports  # including those inside functions
        self.search_directories = builder.search_directories
        self.syntax_errors = builder.syntax_errors
        self.history: dict[str, list[Step]] = {}  # global -> the steps that assign or mutate it
        self.star_imports: list[Import] = []  # `import *` from outside the submission, in order
        self._creating_steps: dict[tuple[str, Step], Step] = {}

    def _record_written_file(self, cell: Cell, magic: CellMagic) -> None:
        match magic:
            case CellMagic("writefile" | "file", [*options, name]):
                previous_cells = self.written_files.get(name, []) if "-a" in options else []
                self.written_files[name] = [*previous_cells, cell]

    @cached_property
    def deferred_calls(self) -> set[DottedName]:
        """The names that the bodies of its functions call."""
        return {*step.usage.deferred.calls for step in self.steps if step.usage.deferred}

    def record_step(self, step: Step) -> None:
        """Append `step` to the history of each global that it assigns or mutates."""
        for name in sorted(step.names):
            history = self.history.setdefault(name, [])
            if history and step.is_mutation_of(name):
                previous = history[-1]
                # `np.append(...)` and `plt.rcParams[...] = ...` do not affect what the imported
                # name provides to a calculation. `np.float = float` does.
                if previous.imported and not step.is_attribute_assignment_to(name):
                    continue
                self._creating_steps[name, step] = (
                    self.get_creating_step(name, previous) or previous
                )
            history.append(step)

    def record_star_import(self, step: Step, source: Module) -> None:
        """Record `from source import *` as one import for each public name of `source`."""
        assert step.imported
        self.star_imports += [star for star in source.star_imports if star not in self.star_imports]
        for name in list(source.history):
            if not name.startswith("_") and SYNTHETIC_MARKER not in name:
                named_step = copy.copy(step)
                named_step.names = {name}
                named_step.imported = step.imported._replace(attribute=name)
                self.record_step(named_step)

    def get_creating_step(self, name: str, mutation: Step) -> Step | None:
        """Return the step that bound `name` to the object that `mutation` modifies."""
        return self._creating_steps.get((name, mutation))

    def iter_reaching_steps(self, name: str, position: float) -> Iterator[Step]:
        """Yield the steps whose value of `name` may reach `position`, latest first."""
        history = self.history.get(name, [])
        end = bisect_left(history, position, key=lambda step: step.position)
        for index in reversed(range(end)):
            yield history[index]
            if history[index].is_unconditional:
                return


class _StepBuilder:
    """Converts the statements of consecutive cells into steps."""

    def __init__(self, is_main: bool) -> None:
        self.steps: list[Step] = []
        self.imports: list[Import] = []
        self.search_directories: list[str] = []  # the strings given to `sys.path` or `chdir`
        self.syntax_errors: list[ErrorInfo] = []
        self._is_main = is_main
        self._conditions: tuple[Condition, ...] = ()
        self._function_steps: dict[str, Step] = {}

    def add_cell(self, cell: Cell) -> None:
        self._cell = cell
        self._add_statements(flatten_marimo_cells(parse_cell(cell)))

    def _add_statements(self, nodes: Iterable[ast.stmt]) -> list[Step]:
        """Add `nodes`, and return the new steps."""
        start = len(self.steps)
        for node in nodes:
            self._add_statement(node)
        return self.steps[start:]

    def _add_statement(self, node: ast.stmt) -> None:
        match node:
            case InvalidStatement():
                self._append_step(node).names = set(node.names)
                self.syntax_errors.append(node.error_info)
            case ast.ImportFrom("pylab" | "matplotlib.pylab", [ast.alias("*")]):
                self._add_pylab_imports(node)
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    self._add_import(node, alias, get_bound_name(alias))
            case ast.If():
                self._add_if(node)
            case ast.Try():
                self._add_try(node)
            case ast.With():
                self._add_with(node)
            case ast.FunctionDef(name):
                self._hoist_imports(node)
                self._function_steps[name] = self._append_step(node)
            case ast.Expr(ast.Call() as call):
                self._add_call(node, call)
            case ast.Expr(ast.Constant()):
                pass
            case _:
                self._append_step(node)

    def _append_step(self, node: ast.stmt) -> Step:
        step = Step(node, self._cell, len(self.steps))
        step.conditions = self._conditions
        for statement in step.usage.imports:
            self.imports += [self._build_import(statement, alias) for alias in statement.names]
        self.steps.append(step)
        return step

    def _add_pylab_imports(self, origin: ast.stmt) -> None:
        for node in ast.parse(_PYLAB_IMPORTS).body:
            self._add_statement(ast.copy_location(node, origin))

    def _add_if(self, node: ast.If) -> None:
        match node.test:
            case ast.Compare(ast.Name("__name__"), [ast.Eq() | ast.In() | ast.Is()]):
                self._add_statements(node.body if self._is_main else node.orelse)
            case ast.Constant(value):
                self._add_statements(node.body if value else node.orelse)
            case _:
                target = ast.copy_location(ast.Name(CONDITION_NAME, ast.Store()), node)
                truth_value = ast.IfExp(node.test, ast.Constant(True), ast.Constant(False))
                assignment = ast.copy_location(ast.Assign([target], truth_value), node)
                test = self._append_step(ast.fix_missing_locations(assignment))
                outer_conditions = self._conditions
                for expected, branch in ((True, node.body), (False, node.orelse)):
                    self._conditions = (*outer_conditions, Condition(test, expected))
                    self._add_statements(branch)
                self._conditions = outer_conditions

    def _add_try(self, node: ast.Try) -> None:
        try_steps = self._add_statements([*node.body, *node.orelse])
        _mark_try_body(try_steps)
        handled_names: list[set[str]] = []
        for handler in node.handlers:
            types = NameUsage([handler.type or ast.Name("BaseException")]).reads
            handled_names = [*handled_names, {dotted_name[-1] for dotted_name in types}]
            for step in self._add_statements(handler.body):
                if not step.try_steps:  # the innermost `try` takes precedence
                    step.try_steps, step.handled_names = try_steps, handled_names
        self._add_statements(node.finalbody)

    def _add_with(self, node: ast.With) -> None:
        for item in node.items:
            if item.optional_vars:
                assignment = ast.Assign([item.optional_vars], item.context_expr)
                self._append_step(ast.copy_location(assignment, node)).is_context_entry = True
        steps = self._add_statements(node.body)
        if any(callee[-1] == "suppress" for callee in NameUsage(node.items).calls):
            _mark_try_body(steps)

    def _add_call(self, node: ast.stmt, call: ast.Call) -> None:
        callee = get_dotted_name(call.func)
        if callee[:2] == ("sys", "path") or callee[-1] in ("chdir", "addsitedir"):
            self.search_directories.append(_join_string_literals(call))
        elif callee[-1] in ("run_line_magic", "magic", "exec", "execfile"):
            command = _join_string_literals(call)
            if command.startswith("pylab"):
                self._add_pylab_imports(node)
            elif command.startswith("run ") or callee[-1].startswith("exec"):
                self._add_script_import(node, command)
        else:
            assigned_globals = self._add_global_constants(callee)
            step = self._append_step(node)
            if assigned_globals and len(step.usage.reads) == 1:
                # A call such as `setup()` assigns globals. If it fails, earlier values apply.
                step.names = assigned_globals
                step.is_in_try = True

    def _add_global_constants(self, callee: DottedName) -> set[str]:
        """Add each `global k; k = 2` in `callee`, which applies even if the call is not executed.

        Return all the globals that `callee` assigns.
        """
        step = self._function_steps.get(callee[0])
        if not (step and step.usage.deferred and (names := step.usage.deferred.global_names)):
            return set()
        assert isinstance(step.node, ast.FunctionDef)
        for statement in step.node.body:
            match statement:
                case ast.Assign([ast.Name(name)]) if name in names:
                    if not NameUsage([statement]).reads:
                        self._append_step(statement).cell = step.cell
        return names

    def _add_script_import(self, node: ast.stmt, command: str) -> None:
        """Treat `%run lib/a.py` and `exec(open("lib/a.py").read())` as `from lib.a import *`."""
        script = re.sub(r"^run\s+(?:-\w\s+)*|['\"]|\.(?:py|ipynb)\b.*", "", command).strip()
        if module_name := ".".join(filter(None, re.split(r"[./\\]", script))):
            star_import = ast.ImportFrom(module_name, [ast.alias("*")], 0)
            self._add_statement(ast.copy_location(star_import, node))

    def _build_import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Import:
        if isinstance(node, ast.Import):
            return Import(self._cell.file, 0, tuple(alias.name.split(".")))
        module = tuple(node.module.split(".")) if node.module else ()
        return Import(self._cell.file, node.level, module, alias.name)

    def _add_import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, name: str) -> None:
        step = self._append_step(ast.copy_location(ast.Pass(), node))
        step.names = {name}
        step.imported = self._build_import(node, alias)
        self.imports.append(step.imported)
        if isinstance(node, ast.Import) and not alias.asname:
            step.imported = step.imported.truncate_module(1)  # `import a.b` binds `a`

    def _hoist_imports(self, function: ast.FunctionDef) -> None:
        """Move the imports in the body of `function` to steps, so that unused ones never run."""
        imports = [node for node in function.body if isinstance(node, ast.Import | ast.ImportFrom)]
        if not imports:
            return
        other_statements = [node for node in function.body if node not in imports]
        usage = NameUsage(other_statements)
        nodes = [*ast.walk(statement) for statement in other_statements]
        # An import stays in the function if its name is also bound there, in any nested scope.
        rebound_names = usage.bound_names | usage.global_names | set(get_parameter_names(function))
        for node in nodes:
            match node:
                case ast.arg(name) | ast.Name(name, ast.Store()):
                    rebound_names.add(name)
        new_names = {"*": "*"}
        for statement in imports:
            if rebound_names.isdisjoint(map(get_bound_name, statement.names)):
                for alias in statement.names:
                    name = get_bound_name(alias)
                    new_names.setdefault(name, f"{name}{SYNTHETIC_MARKER}{len(self.steps)}")
                    self._add_import(statement, alias, new_names[name])
                index = function.body.index(statement)
                function.body[index] = ast.copy_location(ast.Pass(), statement)
        for node in nodes:
            if isinstance(node, ast.Name):
                node.id = new_names.get(node.id, node.id)


def _mark_try_body(steps: list[Step]) -> None:
    guards: list[Step] = []
    for step in steps:
        step.guards = [*guards, *step.guards]
        if step.is_existence_check and not step.is_in_try:  # else an inner `try` handles it
            guards.append(step)
        step.is_in_try = True


def _join_string_literals(call: ast.Call) -> str:
    constants = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
    return " ".join(value for value in constants if isinstance(value, str))
