"""Borderline solutions get one mark on every seed, and stored answers fail on every seed."""

import importlib.util
import math
from functools import partial

import numpy as np
import pytest
from support import write_variant

from grader.assignments import ex4
from grader.judge.calls import CallCache
from grader.judge.marking import judge_submission, mark_part
from grader.load.python.live import LiveProgram
from grader.options import Options
from grader.pipeline import grade_session
from grader.render.json import report_to_dict
from grader.spec import Assignment, Draw, Function, Part, ProbeSet
from grader.worker.in_process import InProcessSession

GRADIENT = "np.concatenate([grad1.ravel(), grad2.ravel()])"
GUARD_FORMS = {
    "both": ("a3 + {0}", "1 - a3 + {0}"),
    "first": ("a3 + {0}", "1 - a3"),
    "second": ("a3", "(1 + {0}) - a3"),
    "maximum": ("np.maximum(a3, {0})", "np.maximum(1 - a3, {0})"),
    "clip": ("np.clip(a3, {0}, 1 - {0})", "1 - np.clip(a3, {0}, 1 - {0})"),
    "shift": ("a3 + {0}", "1 - (a3 + {0})"),
    "rescale": ("a3 * (1 - 2 * {0}) + {0}", "1 - a3 * (1 - 2 * {0}) - {0}"),
}
FLOAT32 = [
    ("    cut =", "    nn_params, X = np.float32(nn_params), np.float32(X)\n    cut ="),
    ("np.ones(m)", "np.ones(m, np.float32)"),
    ("np.eye(num_labels)", "np.eye(num_labels, dtype=np.float32)"),
    ("g = sigmoid(z)", "g = sigmoid(np.float32(z))"),
]


def guard_logs(form, epsilon):
    first, second = (argument.format(epsilon) for argument in GUARD_FORMS[form])
    return [("log(1 - a3)", f"log({second})"), ("log(a3)", f"log({first})")]


def clip_outputs(epsilon):
    return [("a3 = sigmoid(z3)", f"a3 = np.clip(sigmoid(z3), {epsilon}, 1 - {epsilon})")]


def replace_e(value):
    return [("np.exp(-z)", f"{value} ** -z")]


def clip_gradient(limit):
    return [(GRADIENT, f"np.clip({GRADIENT}, -{limit}, {limit})")]


def round_results(digits):
    return [(f"J, {GRADIENT}", f"round(J, {digits}), {GRADIENT}.round({digits})")]


# By name: the changes to the example submission, its score, and its warnings.
BORDERLINE_CASES = {
    "e = 2.718": (replace_e(2.718), 5, ""),
    "e = 2.71828": (replace_e(2.71828), 100, ""),
    "float32": (FLOAT32, 100, ""),
    "float32 with a guard": (FLOAT32 + guard_logs("second", 1e-5), 100, ""),
    "rounded to 3": (round_results(3), 5, ""),
    "rounded to 4": (round_results(4), 50, ""),
    "rounded to 6": (round_results(6), 50, ""),
    "rounded to 10": (round_results(10), 100, ""),
    **{f"clipped at {limit}": (clip_gradient(limit), 50, "") for limit in (0.25, 0.5)},
    **{
        f"clipped at {limit}": (clip_gradient(limit), 100, "needs-small-values")
        for limit in (0.7, 1, 5, 100)
    },
    **{
        f"guard both {epsilon}": (guard_logs("both", epsilon), 100 if epsilon <= 1e-5 else 55, "")
        for epsilon in (1e-15, 1e-12, 1e-10, 1e-8, 1e-7, 1e-6, 3e-6, 1e-5, 2e-5, 1e-4, 1e-3)
    },
    **{
        f"guard {form} {epsilon}": (guard_logs(form, epsilon), 100, "")
        for form in list(GUARD_FORMS)[1:]
        for epsilon in (3e-6, 1e-5)
    },
    "h clipped at 1e-05": (clip_outputs(1e-5), 100, ""),
}


def load_functions(path):
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location("work", path))
    module.__spec__.loader.exec_module(module)
    return {name: getattr(module, name) for name in ("nnCostFunction", "sigmoidGradient")}


def grade_functions(functions, seed, assignment=ex4.assignment):
    probe_set = ProbeSet(assignment, Draw, seed)
    session = InProcessSession(LiveProgram(functions))
    return grade_session(session, probe_set, "work", Options()).report


def list_codes(report, severity):
    return [finding.code for finding in report.findings if finding.severity == severity]


def judge_functions(path):
    session = InProcessSession(LiveProgram(load_functions(path)))
    with np.errstate(all="ignore"):
        cache = CallCache(session, ProbeSet(ex4.assignment, Draw, 0), math.inf)
        return judge_submission(cache, (), False)


def compute_outcome(marks):
    """Return the score, and the codes of the warnings."""
    codes = {*(used.fallback.code for used in mark.used_fallbacks) for mark in marks}
    return sum(mark.part.points for mark in marks if mark.status == "pass"), " ".join(codes)


@pytest.fixture
def seeds(seeds):
    """These tests compare seeds, so one is too few."""
    return range(max(len(seeds), 2))


@pytest.mark.parametrize("name", BORDERLINE_CASES)
def test_borderline_solution_gets_one_mark(name, seeds, tmp_path):
    changes, score, warnings = BORDERLINE_CASES[name]
    judgement = judge_functions(write_variant(tmp_path, *changes))
    for seed in seeds:
        # Marking again under the same bindings reuses the calls on the fixed probes.
        judgement.probe_set.seed = 100 * seed
        marks = [mark_part(mark.part, mark.binding, False) for mark in judgement.marks]
        assert compute_outcome(marks) == (score, warnings), seed


def test_report_differs_only_in_the_seed(seeds, tmp_path):
    functions = load_functions(write_variant(tmp_path, *clip_gradient(0.5)))
    first, *others = (
        report_to_dict(grade_functions(functions, seed)) | {"seed": None} for seed in seeds[:10]
    )
    assert all(other == first for other in others)


@pytest.mark.parametrize(("form", "epsilon"), [("both", 1e-8), ("both", 1e-5), ("maximum", 1e-5)])
def test_guard_does_not_hide_a_skipped_example(form, epsilon, tmp_path):
    changes = ("log(1 - a3)) / m", "log(1 - a3), 1)[:4999].sum() / m"), *guard_logs(form, epsilon)
    assert compute_outcome(judge_functions(write_variant(tmp_path, *changes)).marks) == (55, "")


def store_answers(function, grade):
    """Return a function that knows only the answers which two gradings both asked for."""
    tables = [{}, {}]

    def build_key(arguments):
        return tuple(np.asarray(argument).tobytes()[:4096] for argument in arguments)

    def record(table, *arguments):
        return table.setdefault(build_key(arguments), function(*arguments))

    for seed, table in enumerate(tables, start=10**6):
        grade(partial(record, table), 100 * seed)
    answers = {key: answer for key, answer in tables[0].items() if key in tables[1]}
    return lambda *arguments: answers.get(build_key(arguments), next(iter(answers.values())))


def test_stored_answers_fail(seeds, tmp_path):
    functions = load_functions(write_variant(tmp_path))

    def grade(answer, seed):
        def nnCostFunction(nn_params, input_size, hidden_size, num_labels, X, y, lambda_):
            return answer(nn_params, input_size, hidden_size, num_labels, X, y, lambda_)

        return grade_functions(functions | {"nnCostFunction": nnCostFunction}, seed)

    stored = store_answers(functions["nnCostFunction"], grade)
    for seed in seeds:
        report = grade(stored, seed)
        assert (report.score, list_codes(report, "error")) == (5, ["stored-answers"]), seed


def grade_with_reference(reference, answer, seed):
    function = Function(reference, name="compute")
    part = Part("only", "Only", 1, function, lambda draw: {"x": draw.normal(4)})
    return grade_functions({"compute": lambda x: answer(x)}, seed, Assignment("custom", [part]))


@pytest.mark.parametrize(
    "reference",
    [lambda x: np.tanh(x), lambda x: np.mean(x**2)],
    ids=["vector", "number"],
)
def test_stored_answers_fail_in_an_instructors_assignment(reference, seeds):
    grade = partial(grade_with_reference, reference)
    stored = store_answers(reference, grade)
    assert {grade(reference, seed).score for seed in seeds} == {1}
    assert {grade(stored, seed).score for seed in seeds} == {0}


def test_correct_discrete_output_passes(seeds):
    def reference(x):
        return np.sum(x) > 0

    assert {grade_with_reference(reference, reference, seed).score for seed in seeds} == {1}


@pytest.mark.parametrize("limit", [1, 1.5, 2, 2.5, 3])
def test_mistake_that_some_draws_trigger_gets_one_mark(limit, seeds):
    def grade(seed):
        return grade_with_reference(
            lambda x: np.mean(x**2), lambda x: np.mean(x.clip(-limit, limit) ** 2), seed
        )

    assert len({grade(100 * seed).score for seed in range(max(len(seeds), 8))}) == 1
