"""Tests whether a change to one statement makes the whole gradient right."""

import ast
import sys
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from grader.arrays import Array
from grader.checker.adjoints import (
    Change,
    Modifier,
    compute_projections,
    get_directions,
    get_precision,
)
from grader.checker.deadline import Deadline
from grader.checker.sources import Statement
from grader.gradcheck.layout import Block
from grader.gradcheck.problem import Problem, Sample
from grader.gradcheck.snapshot import Snapshot
from grader.location import SourceLocation
from grader.trace.backend import EditKind, EditRequest
from grader.trace.edits import iter_edits
from grader.trace.expressions import ExpressionSite
from grader.trace.python_backend import PythonBackend, TrialLimitError
from grader.trace.rewriting import build_hook_attribute

# A repair may leave this fraction of the error, unless the differences are less accurate than that.
MAX_REMAINING_ERROR = 1e-3
# The secant method is exact in one iteration, unless a loop applies the factor several times.
SECANT_ITERATIONS = 8


class Repair(NamedTuple):
    """An edit that makes the gradient right. `text` is the edited statement, if it is simple."""

    statement: Statement
    kind: EditKind
    line: int
    text: str


class Repairer:
    """Runs the gradient with a change, and compares the wrong blocks with finite differences."""

    def __init__(
        self,
        problem: Problem,
        sample: Sample,
        wrong_blocks: Sequence[Block],
        epsilon: float,
        external_state: Snapshot,
    ) -> None:
        self._problem, self._sample, self._external_state = problem, sample, external_state
        self._wrong_blocks = wrong_blocks
        self._step, self._tolerance = get_precision(epsilon)
        self._expected = np.array(list(map(self._estimate_projections, wrong_blocks)))
        self._norms = np.linalg.norm(self._expected, axis=1, keepdims=True)
        initial_errors = np.linalg.norm(
            self._project(sample) - self._expected, axis=1, keepdims=True
        )
        self._initial_errors = np.where(np.isfinite(initial_errors), initial_errors, self._norms)

    def find_factor(self, modifier: Modifier, site: ExpressionSite) -> float | None:
        """Return the number that the values at `site` must be divided by, if there is one."""

        def build_scaling(scale: float) -> Change:
            return lambda index, other, item: item * scale if other is site else item

        scale, errors = 1.0, self._compute_errors(self._sample)
        new_scale = 0.5
        for _ in range(SECANT_ITERATIONS):
            sample = modifier.run(self._compute_sample, build_scaling(new_scale))
            if sample is None:
                return None
            if self._is_right(sample):
                return 1 / new_scale if abs(new_scale) > self._tolerance else np.inf
            new_errors = self._compute_errors(sample)
            slopes = (new_errors - errors) / (new_scale - scale)
            scale, errors = new_scale, new_errors
            new_scale = scale - float(np.vdot(slopes, errors) / np.vdot(slopes, slopes))
            if not abs(new_scale - scale) > 1e-9 * abs(scale):
                break
        return None

    def find_edit(
        self,
        backend: PythonBackend,
        statement: Statement,
        kinds: Sequence[EditKind],
        max_size: int,
        deadline: Deadline,
    ) -> Repair | None:
        """Return the first edit of these `kinds` that makes the gradient right."""
        location = SourceLocation(statement.filename, None, statement.node.lineno)
        variants = _list_variants(statement, kinds)
        edits: Any = backend.iter_edits(EditRequest(location, kinds, 0, sys.maxsize, max_size))
        try:
            for edit, variant in zip(edits, chain(variants, repeat(None)), strict=False):
                if deadline.has_passed:
                    break
                sample = self._compute_sample()
                if sample and self._is_right(sample):
                    text = _format_variant(statement, variant)
                    return Repair(statement, edit.kind, edit.line, text)
        finally:
            edits.close()  # restores the code
            self._external_state.restore()
        return None

    def _compute_sample(self) -> Sample | None:
        self._external_state.restore()
        try:
            return self._problem.compute_sample(self._sample.point)
        except Exception, TrialLimitError:  # most edits break the code
            return None

    def _is_right(self, sample: Sample) -> bool:
        original = self._sample
        if not abs(sample.value - original.value) <= 1e-6 * abs(original.value):
            return False
        for block in self._problem.layout.blocks:
            if not sample.has_expected_shape(block):
                return False
            if not any(block is wrong_block for wrong_block in self._wrong_blocks):
                old, new = original.gradient[block.span], sample.gradient[block.span]
                # A block whose gradient cancels to zero consists of rounding errors.
                scale = np.abs(old).max() + self._tolerance * self._norms.max()
                if not np.abs(new - old).max() <= self._tolerance * scale:
                    return False
        errors = np.linalg.norm(self._project(sample) - self._expected, axis=1, keepdims=True)
        accuracy = np.minimum(self._tolerance * self._norms, self._initial_errors / 10)
        return bool(
            (errors <= np.maximum(MAX_REMAINING_ERROR * self._initial_errors, accuracy)).all()
        )

    def _compute_errors(self, sample: Sample) -> Array:
        errors: Array = (self._project(sample) - self._expected) / self._initial_errors
        return errors

    def _project(self, sample: Sample) -> Array:
        return np.array([compute_projections(sample.gradient[b.span]) for b in self._wrong_blocks])

    def _estimate_projections(self, block: Block) -> list[float]:
        step = self._step * (np.abs(self._sample.point[block.span]).mean() or 1.0)

        def evaluate(change: Array) -> float:
            point = self._sample.point.copy()
            point[block.span] += change
            return self._problem.evaluate(point)

        rows = get_directions(block.size)
        return [(evaluate(step * row) - evaluate(-step * row)) / (2 * step) for row in rows]


def _list_variants(statement: Statement, kinds: Sequence[EditKind]) -> list[ast.AST]:
    """Return the edited statements in the backend's order. Of a header, only a `for` has any."""
    node = statement.node.iter if isinstance(statement.node, ast.For) else statement.node
    if statement.function is None or isinstance(getattr(node, "body", None), list):
        return []
    return [build() for _, build in iter_edits(node, statement.function, kinds)]


def _format_variant(statement: Statement, variant: ast.AST | None) -> str:
    if variant is None:
        return ""
    text = ast.unparse(variant).replace(ast.unparse(build_hook_attribute("numpy")), "np")
    if isinstance(statement.node, ast.For):
        return f"for {ast.unparse(statement.node.target)} in {text}:"
    return text
