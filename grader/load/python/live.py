"""Wrap functions that already exist in this process, such as a notebook kernel, as a `Program`."""

import functools
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from grader.load.cell import Cell
from grader.load.program import Signature
from grader.load.python.source_map import SourceMap
from grader.location import SourceLocation
from grader.paths import is_installed_file


class LiveProgram(SourceMap):
    """A `Program` of existing functions, named by their keys. It never modifies their globals."""

    def __init__(self, functions: Mapping[str, Callable[..., object]]) -> None:
        self._callables = functions
        reachable = {name: _find_reachable_functions(value) for name, value in functions.items()}
        cells = {}
        for function in [*group for group in reachable.values()]:
            file = function.__code__.co_filename
            if file not in cells:
                lines = linecache.getlines(file, function.__globals__)
                cells[file] = Cell(file, None, "".join(lines))
        super().__init__(cells)
        self.syntax_errors = []
        self.functions = [self._build_signature(name, reachable[name]) for name in functions]

    def list_namespaces(self) -> list[dict[str, Any]]:
        return [*find_namespaces(value) for value in self._callables.values()]

    def call(
        self, name: str, arguments: Sequence[object], injected_globals: Mapping[str, object]
    ) -> object:
        return self._call_function(self._callables[name], arguments)

    @staticmethod
    def _call_function(function: Callable[..., object], arguments: Sequence[object]) -> object:
        keywords = {
            parameter.name: argument
            for parameter, argument in zip(_get_parameters(function), arguments, strict=False)
            if parameter.kind is parameter.KEYWORD_ONLY
        }
        return function(*arguments[: len(arguments) - len(keywords)], **keywords)

    def _build_signature(self, name: str, reachable: list[FunctionType]) -> Signature:
        parameters = _get_parameters(self._callables[name])
        location = SourceLocation(name, None, None, name)
        if reachable:
            code = reachable[0].__code__
            location = self._cells[code.co_filename].get_location(code.co_firstlineno, name)
        return Signature(
            name=name,
            parameters=[parameter.name for parameter in parameters],
            defaults={
                parameter.name: repr(parameter.default)
                for parameter in parameters
                if parameter.default is not parameter.empty
            },
            data_globals=[],
            constant_globals=[],
            callees=[function.__name__ for function in reachable[1:]],
            location=location,
        )


def find_namespaces(value: object) -> list[dict[str, Any]]:
    """Return the globals of each of the learner's modules that calling `value` may read."""
    functions = _find_reachable_functions(value)
    namespaces = [function.__globals__ for function in functions]
    for module in [*_find_referenced_values(function) for function in functions]:
        if isinstance(module, ModuleType):
            file = vars(module).get("__file__")
            if file and not _is_library_file(module.__name__, file):
                namespaces.append(vars(module))
    return namespaces


def _get_parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Return the parameters of `function`, without `*args` and `**kwargs`."""
    try:
        parameters = inspect.signature(_unwrap_vectorize(function)).parameters.values()
    except TypeError, ValueError:  # some built-ins and ufuncs have no signature
        return [inspect.Parameter("x", inspect.Parameter.POSITIONAL_ONLY)]
    variadic_kinds = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [parameter for parameter in parameters if parameter.kind not in variadic_kinds]


def _unwrap_vectorize(function: Callable[..., object]) -> Callable[..., object]:
    return getattr(function, "pyfunc", function)


def _find_reachable_functions(value: object) -> list[FunctionType]:
    """Return the learner's function that `value` wraps, then those it references, transitively."""
    root = unwrap_learner_function(value)
    functions = [root] if root else []
    for function in functions:  # grows during the loop
        for referenced_value in _find_referenced_values(function):
            callee = unwrap_learner_function(referenced_value)
            if callee and callee not in functions:
                functions.append(callee)
    return functions


def _find_referenced_values(function: FunctionType) -> list[object]:
    """Return the globals, module attributes and closure variables that `function` may use."""
    names = list(_iter_code_names(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    modules = [value for value in values if isinstance(value, ModuleType)]
    values += [vars(module).get(name) for module in modules for name in names]
    for closure_cell in function.__closure__ or ():
        with suppress(ValueError):  # the variable is not assigned yet
            values.append(closure_cell.cell_contents)
    return values


def _iter_code_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_names(constant)


def unwrap_learner_function(value: object) -> FunctionType | None:
    """Return the function that calling `value` executes, or None if it is not the learner's."""
    if isinstance(value, functools.partial):
        return unwrap_learner_function(value.func)
    if not callable(value):
        return None
    function = inspect.unwrap(_unwrap_vectorize(value))
    function = getattr(function, "__func__", function)  # a bound method
    if not isinstance(function, FunctionType | type):
        function = type(function).__call__  # a callable instance
    if isinstance(function, FunctionType) and not _is_library_function(function):
        return function
    return None


def _is_library_function(function: FunctionType) -> bool:
    return _is_library_file(function.__module__ or "", function.__code__.co_filename)


def _is_library_file(module_name: str, file: str) -> bool:
    return module_name.partition(".")[0] in sys.stdlib_module_names or is_installed_file(file)
