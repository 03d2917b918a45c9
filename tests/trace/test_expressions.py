"""Recording and changing the subexpressions of functions in this process."""

import ast

import numpy as np

from grader.trace.expressions import list_called_files, observe_expressions


class Layer:
    def __init__(self):
        self.__weight = 3.0

    def forward(self, x):
        total = self.__weight * x
        total += np.exp(0.0)
        return sum([item - 1 for item in (total,)])


def run_observed(observer):
    layer = Layer()
    files = {__file__: list_called_files(lambda: layer.forward(2.0))[__file__]}
    with observe_expressions(files, observer):
        return layer.forward(2.0)


def test_each_subexpression_is_recorded_with_its_operands():
    records = {}

    def record(site, value):
        records[ast.unparse(site.node)] = value, list(map(ast.unparse, site.operands))
        return value

    assert run_observed(record) == 6
    assert records["self.__weight * x"] == (6, ["self.__weight", "x"])
    assert records["total += np.exp(0.0)"] == (7, ["total", "np.exp(0.0)"])
    assert records["item - 1"] == (6, ["item", "1"])


def test_changed_value_is_used_and_the_code_is_restored():
    original_code = Layer.forward.__code__

    def nudge(site, value):
        return value + 0.5 if ast.unparse(site.node) == "self.__weight" else value

    assert run_observed(nudge) == 7
    assert Layer.forward.__code__ is original_code
