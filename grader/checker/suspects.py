"""Finds the values of a backward pass that may be the first wrong one."""

import ast
from collections import defaultdict

import numpy as np

from grader.arrays import Array
from grader.checker.adjoints import MAX_OCCURRENCES, AdjointTable, Match
from grader.checker.recording import Value, collect_ancestors
from grader.checker.sources import Statement
from grader.gradcheck.pairing import list_variable_names

JOINING_FUNCTIONS = ("add", "cat", "concatenate", "hstack", "stack", "subtract", "vstack")


class Suspects:
    """Walks back from the wrong blocks until it meets values that are known to be right.

    A value is right if the forward pass has it too, or if it is an adjoint. So is one that a right
    value was computed from, unless its name or a factor contradicts that: a sum may hide an error.

    Args:
        wrong_roots, right_roots: the values that the wrong and the right blocks were returned as.

    Attributes:
        results: the results of the statements that every wrong block depends on, in order.
        untrusted: those of them that are not known to be right.
    """

    def __init__(
        self,
        values: list[Value],
        table: AdjointTable,
        wrong_roots: list[Value],
        right_roots: list[Value],
    ) -> None:
        self._table, self._wrong_roots = table, wrong_roots
        forward = collect_ancestors(table.forward_values)
        self._backward = [value for value in values if value not in forward]
        self._forward_hashes = {
            _hash_entries(value.array) for value in forward if not value.original
        }
        self._forward_by_name: dict[str, list[Value]] = defaultdict(list)
        for value in table.forward_values:
            self._forward_by_name[value.name].append(value)
        self._matches: dict[Value, list[Match]] = {}

        ancestries = [collect_ancestors([root]) - forward for root in wrong_roots]
        relevant = set().union(*ancestries)
        self._values = [value for value in self._backward if value in relevant]
        self._updated = _find_updated_values(self._values)
        # One mistake must lead to every wrong block.
        node_sets = [{value.step.statement.node for value in item} for item in ancestries]
        common_nodes = set.intersection(*node_sets) or node_sets[0]
        self.results = [
            value
            for value in self._values
            if value.is_result and value.step.statement.node in common_nodes
        ]

        # The values that depend on an incoming gradient.
        self._dependents: set[Value] = set()
        for value in (*self._values, *wrong_roots):
            if self.get_matches(value) or not self._dependents.isdisjoint(value.sources):
                self._dependents.add(value)
        trusted = collect_ancestors([*filter(self._is_adjoint, self._values), *right_roots])
        # An array that is right for one block may have been returned for another.
        returned = {root.origin for root in wrong_roots} - {root.origin for root in right_roots}
        self.untrusted = [
            value
            for value in self.results
            if (not self._is_forward_copy(value) or self._is_misnamed(value))
            and (
                value.origin not in trusted or value.origin in returned or self._is_doubtful(value)
            )
        ]

    def list_statements(self) -> tuple[list[Statement], list[Statement]]:
        """Return the statements of `untrusted`, and then all others by relevance."""
        # A local derivative may be that of another value, so it is only less suspect.
        values = [value for value in self.untrusted if not self._is_local_derivative(value)]
        untrusted = dict.fromkeys(value.step.statement for value in values)
        others: dict[Statement, None] = {}
        for value in (*self.untrusted, *self._wrong_roots, *self._values[::-1], *self._backward):
            for step in filter(None, (value.step, value.step.caller)):
                others[step.statement] = None
        for statement in list(others):
            for depth, loop in enumerate(statement.loops):
                others[statement._replace(node=loop, loops=statement.loops[:depth])] = None
        confirmed = {value.step.statement for value in self.results}
        confirmed -= {
            value.step.statement for value in self.results if not self._is_confirmed(value)
        }
        return list(untrusted), [
            item for item in others if item not in confirmed | untrusted.keys()
        ]

    def guess_first_wrong(self) -> Value:
        """Return the most likely first wrong value, if it is wrong by more than a factor."""
        if term := self._find_constant_term():
            return term
        candidates = [
            value
            for value in self.untrusted
            if value.is_float and not _is_uniform(value) and not self._is_plausible(value)
        ]
        gradients = (
            item for item in candidates if item in self._dependents or self._is_misnamed(item)
        )
        first = next(gradients, None)
        if first:
            return self._find_false_derivative(first) or first
        # Either all is right and a last step is missing, or not even the first gradient is.
        dependents = [value for value in self.results if value in self._dependents]
        named = [
            value
            for value in self.results
            if list_variable_names(value.name) and value.is_float and not _is_uniform(value)
        ]
        guesses = dependents[::-1] or named or candidates or self.untrusted[::-1]
        return (guesses or self._wrong_roots)[0]

    def get_matches(self, value: Value) -> list[Match]:
        """Return the forward values whose adjoint `value` is a multiple of, exact ones first."""
        if value.array is None or not value.is_float:
            return []
        if value.origin not in self._matches:
            self._matches[value.origin] = self._table.find_matches(value.array)
        return self._matches[value.origin]

    def find_namesakes(self, value: Value) -> list[Value]:
        """Return the forward values that `value` is named after, as dz is after z."""
        names = list_variable_names(value.name) if value.is_result and value.is_float else []
        return [
            other
            for name in names
            for other in self._forward_by_name[name]
            if other.shape == value.shape
        ]

    def _is_adjoint(self, value: Value) -> bool:
        return any(match.factor == 1 for match in self.get_matches(value))

    def _is_confirmed(self, value: Value) -> bool:
        """Return whether `value` is the whole adjoint of the variable in its name."""
        origins = {namesake.origin for namesake in self.find_namesakes(value)}
        matches = self.get_matches(value)
        return any(match.factor == 1 and match.forward_value in origins for match in matches)

    def _is_forward_copy(self, value: Value) -> bool:
        return value.array is not None and _hash_entries(value.array) in self._forward_hashes

    def _is_local_derivative(self, value: Value) -> bool:
        if value.array is None or value in self._dependents or _is_uniform(value):
            return False
        return not self._is_misnamed(value) and self._table.is_local_derivative(1.0 * value.array)

    def _is_doubtful(self, value: Value) -> bool:
        return bool(self.get_matches(value) and not self._is_adjoint(value)) or self._is_misnamed(
            value
        )

    def _is_plausible(self, value: Value) -> bool:
        """Return whether `value` is a multiple of an adjoint, or a running total of such terms."""
        if self._is_misnamed(value):
            return False
        if self.get_matches(value):
            return not any(value.origin is root.origin for root in self._wrong_roots)
        terms = [term for term in value.step.results.values() if term.is_float]
        terms = [*term.sources for term in terms] if value.site else terms[-1:]
        is_total = (
            isinstance(value.step.statement.node, ast.AugAssign) and value.origin in self._updated
        )
        return is_total and any(self.get_matches(term) for term in terms[-1:])

    def _is_misnamed(self, value: Value) -> bool:
        """Return whether `value` is no multiple of the adjoint of the variable in its name."""
        namesakes = self.find_namesakes(value)
        if value.array is None or value.origin in self._updated or _is_uniform(value):
            return False
        # A long loop has too many namesakes to measure.
        if not 0 < len({other.origin for other in namesakes}) <= MAX_OCCURRENCES:
            return False
        matched = {match.forward_value.origin for match in self.get_matches(value)}
        if any(other.origin in matched for other in namesakes):
            return False
        if value.original or not self._is_adjoint(value):
            return True
        # An update, as in `dc = dc + ...`, may keep its name for the adjoint of another variable.
        if any(item.name == value.name for item in value.step.values if item is not value):
            return False
        # The adjoint of a gate's pre-activation is often named after the gate. A missing factor
        # gives the opposite: the adjoint of a value that is computed from the namesake.
        return matched.isdisjoint(item.origin for item in collect_ancestors(namesakes))

    def _find_constant_term(self) -> Value | None:
        """Return a nonzero term that is added to a gradient, but depends on no gradient.

        A backward pass is linear in the incoming gradient, so such a term lacks a factor.
        """
        untrusted_steps = {value.step for value in self.untrusted}
        for value in self._values:
            is_explained = value.step not in untrusted_steps or self.get_matches(value)
            if is_explained or value not in self._dependents:
                continue
            for term in value.sources if _is_sum(value) else ():
                if (
                    term in self._dependents
                    or not term.is_float
                    or not np.any(term.array)
                    or term.shape == ()
                ):
                    continue
                ancestors = collect_ancestors([term])
                results = [other for other in self.results if other in ancestors]
                named = [other for other in results if self.find_namesakes(other)]
                assigned = [other for other in results if other.origin is term.origin]
                return (named or assigned or [value])[0]
        return None

    def _find_false_derivative(self, value: Value) -> Value | None:
        """Return an operand of `value` that looks like a local derivative, but is none."""
        operands = {operand.origin for operand in value.step.values}
        for other in self.untrusted:
            is_local = other.origin in operands and other not in self._dependents
            if (
                is_local
                and other.shape == value.shape
                and not _is_uniform(other)
                and not self._is_local_derivative(other)
            ):
                return other
        return None


def _find_updated_values(values: list[Value]) -> set[Value]:
    """Return the values whose variable is updated later, as by `dz *= mask`."""
    return {
        operand.origin
        for value in values
        if value.is_result and value.name
        for operand in (*value.step.values, *value.sources)
        if operand.name == value.name and operand.origin is not value.origin
    }


def _is_sum(value: Value) -> bool:
    match value.site.node if value.site else value.step.statement.node:
        case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.AugAssign(op=ast.Add() | ast.Sub()):
            return True
        case ast.Call(ast.Attribute(attr=name)):
            return name in JOINING_FUNCTIONS
    return False


def _is_uniform(value: Value) -> bool:
    return value.array is None or not value.array.size or (value.array == value.array.flat[0]).all()


def _hash_entries(array: Array | None) -> int:
    """Return a hash that a reshape or a transpose does not change."""
    return 0 if array is None else hash(np.sort(array, axis=None).tobytes())
