"""Judging and diagnosing source text in this process, with a record of the calls."""

import linecache
from dataclasses import replace
from functools import cache
from itertools import count
from textwrap import dedent

import numpy as np
import pytest
from hypothesis import strategies as st

from grader.assignments.lookup import load_assignment
from grader.judge.calls import CallCache
from grader.judge.marking import judge_submission
from grader.load.program import ErrorInfo
from grader.load.python.live import LiveProgram
from grader.options import Options
from grader.pipeline import grade_session
from grader.spec import Assignment, Draw, Function, Part, Probe, ProbeSet
from grader.spec.probe import MAX_SMALL_PROBE_SIZE
from grader.worker.in_process import InProcessSession
from grader.worker.protocol import CallReply
from support import CORRECT_SUBMISSION, SUBMISSIONS

SEED = 1
TIMEOUT_SECONDS = 30.0
LARGE_SIZE = MAX_SMALL_PROBE_SIZE + 1

VECTORIZED = CORRECT_SUBMISSION.read_text(encoding="utf-8")
LOOPS = (SUBMISSIONS / "loops.py").read_text(encoding="utf-8")
EX4 = load_assignment("ex4").assignment

# Edits of VECTORIZED, for `edit_source`.
COST_ONLY = ("return J, np.concatenate([grad1.ravel(), grad2.ravel()])", "return J")
WRONG_DELTA_SIGN = ("d3 = a3 - Y", "d3 = Y - a3")
BY_COLUMNS = [
    ("_size + 1)\n    Theta2", "_size + 1, order='F')\n    Theta2"),
    ("_size + 1)\n    m", "_size + 1, order='F')\n    m"),
    ("ravel()", "ravel('F')"),
]
# Raises for no range or shape of the labels, so that only the values tell those apart.
LABELS_FROM_1 = (
    "np.eye(num_labels)[y]",
    "1.0 * (y.reshape(m, -1) == np.arange(1, num_labels + 1))",
)
COURSE_LAYER_SIZES = ("    cut =", "    input_layer_size, hidden_layer_size = 400, 25\n    cut =")

# The search also tries np.matrix arguments.
ignores_matrix_warning = pytest.mark.filterwarnings("ignore:the matrix subclass")

# Anything that the wire format can deliver from a worker.
WIRE_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "error", "timeout", "7", "\ud800"])
    | st.lists(st.floats(), max_size=3).map(np.array),
    lambda items: st.lists(items, max_size=6) | st.dictionaries(st.sampled_from("ab"), items),
    max_leaves=12,
)

_file_numbers = count()


def edit_source(source, *replacements):
    """Return `source` with each (old, new) pair applied."""
    for old, new in replacements:
        assert old in source, f"the source does not contain {old!r}"
        source = source.replace(old, new)
    return source


def define_functions(source):
    """Execute `source` as a module, and return its functions by name."""
    source, file = dedent(source), f"submission{next(_file_numbers)}.py"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace = {"__name__": "submission"}
    exec("import numpy as np", namespace)
    exec(compile(source, file, "exec"), namespace)
    return {
        name: value
        for name, value in namespace.items()
        if hasattr(value, "__code__") and value.__code__.co_filename == file
    }


class RecordingSession(InProcessSession):
    """A `Session` of the functions in `source` that records each batch and its timeout.

    If `get_termination_code(request)` returns a finding code, the batch is not run, and ends as if
    the worker had been terminated. With `call_seconds`, each call reports that much CPU time.
    """

    def __init__(self, source, get_termination_code=lambda request: None, call_seconds=None):
        super().__init__(LiveProgram(define_functions(source)))
        self.batches, self.timeouts = [], []
        self._get_termination_code, self._call_seconds = get_termination_code, call_seconds

    @property
    def requests(self):
        return [*batch for batch in self.batches]

    def submit(self, requests, timeout):
        self.batches.append(requests)
        self.timeouts.append(timeout)
        super().submit(requests, timeout)

    def collect(self):
        for request in self.batches[-1]:
            if code := self._get_termination_code(request):
                return [build_termination(code)]
        replies = super().collect()
        if self._call_seconds is not None:
            self.spent_seconds = self._call_seconds * len(replies)
        return replies


def build_termination(code, message="It was stopped."):
    return CallReply(error=ErrorInfo(code, message, []), is_terminated=True)


def build_assignment(reference, probes, **function_fields):
    """Return an assignment whose only part judges every output of `reference`."""
    function = Function(reference, **function_fields)
    return Assignment("test", [Part("all", "All", 1, function, probes)])


def draw_vector_probe(draw, size=5, **probe_fields):
    return Probe({"x": draw.signed(0.5, 2, size)}, f"{size} numbers", **probe_fields)


def _remove_large_probes(assignment):
    @cache  # parts that share their probes must continue to do so
    def wrap_probes(draw_probes):
        return lambda draw: [
            Probe(probe.inputs, probe.label, tolerance=probe.tolerance)
            for probe in draw_probes(draw)
            if not probe.is_large
        ]

    parts = [replace(part, probes=wrap_probes(part.probes)) for part in assignment.parts]
    return replace(assignment, parts=parts)


# Without the 5,000 digits and the fallbacks, which take most of the time.
SMALL_EX4 = _remove_large_probes(EX4)


def judge_source(source, assignment=SMALL_EX4, *, strict=False, selected_names=(), seed=SEED):
    """Return the `Judgement` of `source`, which is text or a session."""
    probe_set = ProbeSet(assignment, Draw, seed)
    cache = CallCache(_as_session(source), probe_set, TIMEOUT_SECONDS)
    return judge_submission(cache, selected_names, strict)


def grade_source(source, assignment=SMALL_EX4, *, seed=SEED, **options):
    """Return the `Report` of `source`, which is text or a session."""
    probe_set = ProbeSet(assignment, Draw, seed)
    return grade_session(_as_session(source), probe_set, "submission", Options(**options)).report


def _as_session(source):
    return RecordingSession(source) if isinstance(source, str) else source


def list_statuses(parts):
    """Return the status of each `Mark` or `PartResult`."""
    return [part.status for part in parts]


def list_codes(report):
    return [finding.code for finding in report.findings]
