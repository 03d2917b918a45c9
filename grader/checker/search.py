"""Finds the statement of a backward pass that computes the first wrong value.

1. Record one call, with every subexpression (`recording`).
2. Measure the adjoint of each forward value, and discard what is known to be right (`suspects`).
3. Among the rest, look for a statement where a factor or an edit repairs the gradient (`repair`).
4. Failing that, name the earliest value that depends on a right adjoint and is none itself.
"""

import math
import warnings
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np

from grader.checker.adjoints import AdjointTable, Change, Modifier
from grader.checker.deadline import Deadline
from grader.checker.recording import Recorder, RecordingLimitError, Value, are_identical
from grader.checker.repair import Repair, Repairer
from grader.checker.sources import Sources, Statement
from grader.checker.suspects import Suspects
from grader.gradcheck.layout import Block
from grader.gradcheck.objective import Objective
from grader.gradcheck.problem import Problem, Sample
from grader.gradcheck.result import GradientCheck
from grader.gradcheck.snapshot import Snapshot
from grader.trace.backend import EditKind
from grader.trace.expressions import ExpressionSite, observe_expressions
from grader.trace.python_backend import PythonBackend

# No further statement is edited after this many edits. An LSTM's statement has about 300.
MAX_EDIT_COUNT = 4000
# An edit is abandoned once a value has this multiple of the entries of the largest recorded one.
MAX_SIZE_GROWTH = 64
USUAL_EDITS = (EditKind.REPLACEMENT, EditKind.UNUSED_VARIABLE, EditKind.REMOVAL)
# These are weaker evidence, since one of them often compensates for a mistake on another line.
RARE_EDITS = (EditKind.RESHAPING, EditKind.INSERTION, EditKind.OTHER_VARIABLE)

type Round = tuple[list[Statement], tuple[EditKind, ...]]


class Fault(NamedTuple):
    """The first wrong statement, and the evidence for it.

    Attributes:
        value: its first wrong result, if it has a numeric one.
        factor: the number that dividing `value` by makes the gradient right.
        repair: an edit that makes the gradient right.
    """

    statement: Statement
    value: Value | None
    suspects: Suspects
    factor: float | None = None
    repair: Repair | None = None

    @property
    def line(self) -> int:
        """The first line of the statement, or of its wrong part if it has several results."""
        if self.repair:
            return self.repair.line
        if self.value and self.value.site and not self.statement.target:
            return self.value.site.node.lineno
        return self.statement.node.lineno


def find_fault(problem: Problem, sample: Sample, result: GradientCheck) -> Fault | None:
    """Return None if the gradient is not computed by Python code whose source is available."""
    # The caller's code runs hundreds of times, and with changes.
    with redirect_stdout(None), warnings.catch_warnings(action="ignore"):
        sources = Sources(lambda: problem.compute_sample(sample.point))
        recorder = Recorder(sources)
        if not sources.files:
            return None
        try:
            with observe_expressions(sources.files, recorder.observe):
                sample = problem.compute_sample(sample.point)
                recorder.finish()
        except RecordingLimitError, Exception:  # the verdict stands if the code cannot be observed
            return None
        return _FaultSearch(problem, sample, result, sources, recorder).run()


class _FaultSearch:
    def __init__(
        self,
        problem: Problem,
        sample: Sample,
        result: GradientCheck,
        sources: Sources,
        recorder: Recorder,
    ) -> None:
        self._problem, self._sample, self._sources = problem, sample, sources
        self._values = recorder.values
        self._external_state = Snapshot(recorder.external_items)
        pairs = list(zip(problem.layout.blocks, result.blocks, strict=True))
        self._wrong_blocks = [block for block, check in pairs if check.verdict == "wrong"]
        self._right_blocks = [block for block, check in pairs if check.reason == "agrees"]
        self._modifier = Modifier()

    def run(self) -> Fault | None:
        problem, sample = self._problem, self._sample
        epsilon = max(Objective(problem, sample).gradient_epsilon, sample.value_epsilon)
        with observe_expressions(self._sources.files, self._modifier.observe):
            # A value of f alone is no gradient, even if it has the same entries.
            self._evaluate(lambda index, site, item: item)
            end_index = self._modifier.index
            first_index = 0 if problem.returns_gradient else end_index
            wrong_roots = self._find_roots(self._wrong_blocks, first_index)
            if all(map(_is_stored, wrong_roots)):
                return None
            repairer = Repairer(problem, sample, self._wrong_blocks, epsilon, self._external_state)
            deadline = Deadline()
            table = AdjointTable(self._values, end_index, self._evaluate, epsilon, deadline)
            right_roots = self._find_roots(self._right_blocks, first_index)
            suspects = Suspects(self._values, table, wrong_roots, right_roots)
            scaled = self._find_scaled_values(suspects, repairer, deadline)
            guess, rounds = _plan_factor_edits(scaled) if scaled else _plan_edits(suspects)
        repair = self._find_repair(repairer, rounds)
        if repair is None:
            return guess
        results = suspects.untrusted + suspects.results
        faults = scaled + [Fault(value.step.statement, value, suspects) for value in results]
        repaired = (fault for fault in faults if fault.statement == repair.statement)
        return next(repaired, Fault(repair.statement, None, suspects))._replace(repair=repair)

    def _find_scaled_values(
        self, suspects: Suspects, repairer: Repairer, deadline: Deadline
    ) -> list[Fault]:
        """Return the untrusted values that are wrong by only a factor, in order."""
        faults, tested_sites = [], set()
        for value in suspects.untrusted:
            site = value.site or _find_written_site(value)
            if site and site not in tested_sites and value.is_float and not deadline.has_passed:
                tested_sites.add(site)
                factor = repairer.find_factor(self._modifier, site)
                if factor is not None and np.isfinite(factor):
                    faults.append(Fault(value.step.statement, value, suspects, factor))
        return faults

    def _find_repair(self, repairer: Repairer, rounds: list[Round]) -> Repair | None:
        backend = PythonBackend(self._sources.source_map, list(self._sources.files.values()))
        deadline = Deadline()
        max_count = self._problem.evaluation_count + MAX_EDIT_COUNT
        max_size = MAX_SIZE_GROWTH * max(math.prod(value.shape or ()) for value in self._values)
        for statements, kinds in rounds:
            for statement in dict.fromkeys(statements):
                if deadline.has_passed or self._problem.evaluation_count > max_count:
                    return None
                if repair := repairer.find_edit(backend, statement, kinds, max_size, deadline):
                    return repair
        return None

    def _find_roots(self, blocks: list[Block], first_index: int) -> list[Value]:
        """Return the last value that is each block's gradient, or else has its entries."""
        roots = []
        for block in blocks:
            gradient, leaf = self._sample.arrays[block.path], self._sample.leaves.get(block.path)
            # PyTorch and JAX return another object than the backward pass did.
            candidates = [
                value
                for value in reversed(self._values)
                if value.index >= first_index and gradient is not None
                if are_identical(value.array, gradient)
            ]
            roots += ([value for value in candidates if value.item is leaf] or candidates)[:1]
        return roots

    def _evaluate(self, change: Change) -> float:
        return self._modifier.run(lambda: self._problem.evaluate(self._sample.point), change)


def _plan_edits(suspects: Suspects) -> tuple[Fault, list[Round]]:
    """Return the fault to report if no edit repairs the gradient, and the edits to try."""
    value = suspects.guess_first_wrong()
    guess = value.step.statement
    untrusted, others = suspects.list_statements()
    untrusted = [statement for statement in untrusted if statement != guess]
    return Fault(guess, value, suspects), [
        ([guess, *untrusted], USUAL_EDITS),
        ([guess], RARE_EDITS),
        (others, USUAL_EDITS),
        (untrusted + others, RARE_EDITS),
    ]


def _plan_factor_edits(scaled: list[Fault]) -> tuple[Fault, list[Round]]:
    """As `_plan_edits`, if a factor in any of `scaled` repairs the gradient."""
    suspects = scaled[0].suspects
    statements = [value.step.statement for value in suspects.untrusted]
    # Any later statement can undo a factor, so the first multiple of an adjoint ends the search.
    if bound := next(filter(_is_scaled_adjoint, scaled), None):
        statements = [bound.statement, *statements[: statements.index(bound.statement)]]
    # A wrong size or constant, such as m, is a factor too.
    statements += [value.step.statement for value in suspects.results if value.shape == ()]
    guess = bound or scaled[0]
    return guess, [(statements, USUAL_EDITS), ([guess.statement], RARE_EDITS)]


def _is_stored(root: Value) -> bool:
    """Return whether `root` is a gradient from before the call, which is only passed on."""
    return not root.origin.sources and root.origin.step is root.step


def _find_written_site(write: Value) -> ExpressionSite | None:
    """Return the site of the right-hand side of a write in place."""
    sites = [value.site for value in write.step.results.values() if value.site]
    return max(sites, key=lambda site: (site.node.lineno, site.node.col_offset), default=None)


def _is_scaled_adjoint(fault: Fault) -> bool:
    assert fault.value and fault.factor
    factors = [match.factor for match in fault.suspects.get_matches(fault.value)]
    return bool(np.isclose(factors, fault.factor, rtol=0.02).any())
