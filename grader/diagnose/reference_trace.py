"""The values of the reference's subexpressions on one probe, as a graph."""

import ast
import io
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np

from grader.arrays import Array, Inputs, Outputs, list_arrays
from grader.errors import GraderError
from grader.paths import is_installed_file
from grader.spec import Function
from grader.trace.expressions import ExpressionSite, list_called_files, observe_expressions
from grader.trace.rewriting import find_functions
from grader.trace.variables import is_numeric_array

# A reference that loops is recorded up to either limit. A mistake shows in the first iterations.
MAX_NODES, MAX_NUMBERS = 1500, 400_000
_OPERATIONS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.MatMult: "matmul",
    ast.USub: "negative",
}


@dataclass(eq=False)
class ReferenceNode:
    """One distinct value. An expression that gives the same entries again adds no node."""

    array: Array
    site: Hashable  # the same for each run of the subexpression that first computed it
    operation: str = ""  # as NumPy names it
    operands: list[ReferenceNode] = field(default_factory=list)
    consumers: list[ReferenceNode] = field(default_factory=list)
    is_parameter: bool = False  # a number such as m or λ/m, which depends on no array's entries
    is_input: bool = False
    output_name: str = ""


def trace_reference(
    spec: Function, reference: Callable[..., Any], inputs: Inputs, *similar_inputs: Inputs
) -> list[ReferenceNode]:
    """Return the values of `reference`, which is that of `spec` or a variation, in order.

    `similar_inputs` add the values that `inputs` hide, as λ = 0 hides the terms of a penalty.
    """
    recorder = _Recorder(inputs)
    with redirect_stdout(io.StringIO()):  # standard output carries the report
        files = list_called_files(lambda: spec.evaluate(inputs, reference))
        own_files = {
            filename: namespace
            for filename, namespace in files.items()
            if is_reference_file(filename, namespace, spec.reference)
        }
        known = _get_function_cache(spec)
        if (key := frozenset(own_files)) not in known:
            known[key] = find_functions(own_files.__contains__, own_files.values())
        with observe_expressions(own_files, recorder.record, known[key]):
            recorder.finish_call(spec.evaluate(inputs, reference))
            for other_inputs in similar_inputs:
                with suppress(GraderError):  # a student bundle has no results for them
                    spec.evaluate(other_inputs, reference)
    return recorder.list_nodes()


@lru_cache(16)
def _get_function_cache(spec: Function) -> dict[frozenset[str], list[FunctionType]]:
    """Return the functions of each set of files. A search of all objects takes 5 to 50 ms."""
    return {}


def _get_package(module_name: str) -> str:
    """Return the top-level package or, within the grader, the subpackage."""
    names = module_name.split(".")
    return ".".join(names[: 2 if names[0] == "grader" else 1])


def is_reference_file(filename: str, namespace: dict[str, Any], reference: object) -> bool:
    """Return whether the file, whose globals are `namespace`, is `reference`'s and no library's."""
    reference_package = _get_package(getattr(reference, "__module__", None) or "")
    package = _get_package(namespace.get("__name__", ""))
    is_library = package in sys.stdlib_module_names or package.startswith("grader.")
    return package == reference_package or not (is_library or is_installed_file(filename))


class _Recorder:
    def __init__(self, inputs: Inputs) -> None:
        self._nodes: dict[Hashable, ReferenceNode] = {}  # by shape and entries
        self._latest: dict[ast.AST, ReferenceNode | None] = {}  # of each subexpression
        self._runs: defaultdict[Hashable, list[ReferenceNode]] = defaultdict(list)  # by site, shape
        self._number_count = 0
        for array in list_arrays(inputs):
            node = self._get_node(array, None)
            node.is_input, node.is_parameter = True, not array.ndim

    def record(self, site: ExpressionSite, value: Any) -> Any:
        if len(self._nodes) > MAX_NODES or self._number_count > MAX_NUMBERS:
            return value
        self._latest[site.node] = None
        if isinstance(value, int | float | np.integer | np.floating) or is_numeric_array(value):
            node_count = len(self._nodes)
            self._latest[site.node] = node = self._get_node(value, site.node)
            self._runs[site.node, node.array.shape].append(node)
            if len(self._nodes) > node_count:
                node.operation = _get_operation(site.node)
                node.operands = list(filter(None, map(self._latest.get, site.operands)))
                for operand in node.operands:
                    operand.consumers.append(node)
                has_only_parameters = all(operand.is_parameter for operand in node.operands)
                is_integer = isinstance(value, int | np.integer)
                node.is_parameter = not node.array.ndim and (is_integer or has_only_parameters)
        return value

    def finish_call(self, outputs: Outputs) -> None:
        for name, array in outputs.items():
            node = self._get_node(array, None)
            node.output_name, node.is_parameter = name, False
        # Code that the reference has in a loop may be vectorised, or be in a loop of its own.
        for key, runs in self._runs.items():
            is_varying = len(set(runs)) > 1 and not runs[0].is_parameter
            if is_varying and self._number_count + len(runs) * runs[0].array.size <= MAX_NUMBERS:
                stack = self._get_node([node.array for node in runs], key)
                stack.operands = stack.operands or runs[:1]
                runs[0].consumers.append(stack)

    def list_nodes(self) -> list[ReferenceNode]:
        return list(self._nodes.values())

    def _get_node(self, value: Any, site: Hashable) -> ReferenceNode:
        array = np.array(value, float)
        key = array.shape, array.tobytes()
        if key not in self._nodes:
            self._nodes[key] = ReferenceNode(array, site or len(self._nodes))
            self._number_count += array.size
        return self._nodes[key]


def _get_operation(node: ast.AST) -> str:
    match node:
        case ast.BinOp() | ast.UnaryOp() | ast.AugAssign():
            return _OPERATIONS.get(type(node.op), "")
        case ast.Call(ast.Attribute(_, name) | ast.Name(name)):
            return "matmul" if name == "dot" else name
    return ""
