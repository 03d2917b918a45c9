"""Keep training and gradient checks from running while the learner's call is being followed."""

import ast
from collections import Counter
from collections.abc import Collection
from types import CodeType, FrameType
from typing import Any

import numpy as np

from grader.load.python.module import Step
from grader.load.python.usage import NameUsage

MAX_TRAINING_ITERATIONS = 12  # enough for a loop over the classes or the layers
# Enough to check a dozen entries numerically. A whole gradient takes 20,000, of up to 150 ms each.
MAX_COST_EVALUATIONS, MIN_FULL_DATA_SIZE = 25, 100_000


class TrainingLoopGuard:
    """Aborts a loop that updates weights, or evaluates a cost, and has not reached the call."""

    def __init__(self, steps: Collection[Step], abort_type: type[BaseException]) -> None:
        self._abort_type = abort_type
        self._cost_counts: Counter[CodeType] = Counter()
        self._filenames = {step.cell.code_filename for step in steps}
        self._iteration_counts = {
            (step.cell.code_filename, node.lineno): 0
            for step in steps
            if any(usage and usage.has_decrement for usage in (step.usage, step.usage.deferred))
            for node in ast.walk(step.node)
            if isinstance(node, ast.For | ast.While) and NameUsage([node]).has_decrement
        }

    def get_frame_tracer(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code.co_filename not in self._filenames:
            return None
        has_loop = any(
            file == code.co_filename and any(line == other for *_, other in code.co_lines())
            for file, line in self._iteration_counts
        )
        if has_loop:
            return self._count_line
        frame.f_trace_lines = False
        arguments = map(frame.f_locals.get, code.co_varnames[: code.co_argcount])
        has_full_data = any(
            isinstance(value, np.ndarray) and value.size > MIN_FULL_DATA_SIZE for value in arguments
        )
        return self._count_cost if has_full_data else None

    def _count_cost(self, frame: FrameType, event: str, result: object) -> Any:
        cost = result[0] if isinstance(result, tuple) and result else result
        if event == "return" and isinstance(cost, float):
            self._cost_counts[frame.f_code] += 1
            if self._cost_counts[frame.f_code] > MAX_COST_EVALUATIONS:
                raise self._abort_type
        return self._count_cost

    def _count_line(self, frame: FrameType, event: str, argument: object) -> Any:
        key = frame.f_code.co_filename, frame.f_lineno
        if event == "line" and key in self._iteration_counts:
            self._iteration_counts[key] += 1
            if self._iteration_counts[key] > MAX_TRAINING_ITERATIONS:
                raise self._abort_type
        return self._count_line
