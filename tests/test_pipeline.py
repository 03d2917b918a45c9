"""From a file or a session to a report."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest
from support import CORRECT_SUBMISSION, get_codes, get_statuses, run_json_report, write_variant
from support.core import (
    EX4,
    SMALL_EX4,
    VECTORIZED,
    WRONG_DELTA_SIGN,
    RecordingSession,
    build_assignment,
    edit_source,
    grade_source,
    ignores_matrix_warning,
    list_codes,
    list_statuses,
)

from grader import pipeline
from grader.arrays import are_equal
from grader.errors import SubmissionTooLargeError
from grader.options import Options
from grader.pipeline import build_probe_set, grade_path, grade_session, open_grading_session
from grader.sandbox.launcher import Launcher
from grader.spec.probe_set import SharedProbes


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as launcher:
        yield launcher


def test_correct_submission_is_not_traced_and_needs_few_round_trips():
    session = RecordingSession(VECTORIZED)
    report = grade_source(session, EX4)
    assert (report.score, report.findings, report.sources) == (100, (), {})
    assert len(report.conventions) == 2
    assert not any(request.is_traced for request in session.requests)
    assert len(session.batches) <= 15


def test_gradient_check_on_the_full_data_needs_few_calls(launcher, tmp_path):
    path = write_variant(tmp_path, ("X.shape[0]", "5000"))
    check = grade_path(launcher, path, Options()).gradient_check
    assert (check.verdict, check.evaluations) == ("right", 7)


def test_report_includes_the_source_that_a_finding_cites():
    source = edit_source(VECTORIZED, WRONG_DELTA_SIGN)
    report = grade_source(source)
    assert report.sources == {(report.findings[0].file, None): source}


def test_strict_assignment_implies_the_strict_option():
    source = edit_source(VECTORIZED, ("nnCostFunction", "cost"))
    report = grade_source(source, SMALL_EX4.changed(strict=True))
    assert (report.strict, report.score) == (True, 5)


@ignores_matrix_warning
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_overflow_in_a_result_raises_no_warning():
    report = grade_source(edit_source(VECTORIZED, ("d3 = a3 - Y", "d3 = 1e300 * (a3 - Y)")))
    assert report.score == 50


def test_seed_is_the_option_or_else_depends_on_every_source_file():
    def get_seed(*contents, seed=None):
        return build_probe_set(EX4, Path(), Options(seed=seed), contents).seed

    assert get_seed(b"main", b"helper") == get_seed(b"main", b"helper")
    assert get_seed(b"main", b"helper") != get_seed(b"main", b"edited")
    assert get_seed(b"main", seed=0) == 0


def test_oversized_file_gets_no_mark(launcher, monkeypatch):
    monkeypatch.setattr(pipeline, "get_size_limit", lambda file: 10)
    with pytest.raises(SubmissionTooLargeError, match=f"{CORRECT_SUBMISSION.name} has 0.0 MB"):
        grade_path(launcher, CORRECT_SUBMISSION, Options())


def test_open_session_lists_imported_files_and_allows_further_calls(launcher, tmp_path):
    helper = write_variant(tmp_path.resolve(), name="network.py")
    main = helper.with_name("main.py")
    main.write_text("from network import nnCostFunction, sigmoidGradient\n", encoding="utf-8")
    with open_grading_session(launcher, main, Options()) as (report, marks, files):
        function = marks[0].binding.function
        probe = function.probe_set.get_probes(marks[0].part, sample=5)[0]
        assert function.call(probe).matches(["J"])
    assert (report.score, files) == (100, [main, helper])
    contents = [file.read_bytes() for file in files]
    assert report.seed == build_probe_set(EX4, tmp_path, Options(), contents).seed


def test_chosen_file_is_graded_once_and_allows_further_calls(launcher, tmp_path, monkeypatch):
    graded_names = []

    def record_grading(session, probe_set, name, options):
        graded_names.append(Path(name).name)
        return grade_session(session, probe_set, name, options)

    monkeypatch.setattr(pipeline, "grade_session", record_grading)
    write_variant(tmp_path, name="a.py")
    write_variant(tmp_path, ("cut", "split"), name="b.py")
    with open_grading_session(launcher, tmp_path, Options()) as (report, marks, _):
        function = marks[0].binding.function
        probe = function.probe_set.get_probes(marks[0].part, sample=5)[0]
        assert function.call(probe).matches(["J"])
    assert (Path(report.submission).name, graded_names) == ("a.py", ["a.py", "b.py"])


@pytest.mark.parametrize("termination_code", [None, "timeout"])
def test_hidden_parts_repeat_no_fixed_probe_of_the_visible_ones(termination_code):
    def count_large_calls(assignment):
        session = RecordingSession(
            VECTORIZED, lambda request: termination_code if is_large(request) else None
        )
        statuses = list_statuses(grade_source(session, assignment).parts)
        return statuses, sum(map(is_large, session.requests))

    def is_large(request):
        return any(getattr(argument, "size", 0) > 10**6 for argument in request.arguments)

    parts = [*EX4.parts[:-1], replace(EX4.parts[-1], hidden=True)]
    assert count_large_calls(replace(EX4, parts=parts)) == count_large_calls(EX4)


def test_shared_probes_give_the_same_reports_and_stay_unchanged(launcher, tmp_path):
    def grade_file(path, shared_probes):
        with open_grading_session(launcher, path, Options(), shared_probes) as result:
            return result.report

    shared_probes = SharedProbes()
    probe_set = build_probe_set(EX4, tmp_path, Options(), [], shared_probes)
    probes = [probe for probe in probe_set.get_probes(EX4.parts[-1]) if not probe.is_large]
    values = [(probe.inputs, EX4.parts[-1].function.get_expected(probe)) for probe in probes]
    original_values = deepcopy(values)
    for edit in (("sigmoid(z2)]", "np.tanh(z2)]"), WRONG_DELTA_SIGN, ("(2 * m)", "m")):
        path = write_variant(tmp_path, edit)
        assert grade_file(path, shared_probes) == grade_file(path, None)
    assert are_equal(values, original_values)


def test_fixed_probes_are_shared_only_by_submissions_with_the_same_files(tmp_path):
    def read_size(directory):
        return int((directory / "size").read_text())

    assignment = build_assignment(
        lambda x: x, lambda draw: {"x": draw.normal(draw.look_up_file(read_size))}, name="copy"
    )
    [part], shared_probes, probe_sets = assignment.parts, SharedProbes(), []
    for index, size in enumerate("343"):
        (directory := tmp_path / str(index)).mkdir()
        (directory / "size").write_text(size)
        probe_sets.append(build_probe_set(assignment, directory, Options(), [], shared_probes))
    first, second, third = (probe_set.get_base_probe(part) for probe_set in probe_sets)
    assert (first.size, second.size, third) == (3, 4, first)
    assert probe_sets[0].get_seeded_probes(part) != probe_sets[2].get_seeded_probes(part)


def test_command_agrees_with_an_in_process_session(tmp_path):
    actual = run_json_report(write_variant(tmp_path, WRONG_DELTA_SIGN), "--seed", 1)
    expected = grade_source(edit_source(VECTORIZED, WRONG_DELTA_SIGN), EX4, seed=1)
    assert get_statuses(actual) == list_statuses(expected.parts)
    assert get_codes(actual) == list_codes(expected) == ["output-delta-sign"]
    assert actual["findings"][0]["line"] == expected.findings[0].line == 32


def test_submission_with_the_course_names_does_not_compile_the_injectable_pattern(monkeypatch):
    build_load_request = pipeline.build_load_request

    def build_invalid_request(*arguments):
        return build_load_request(*arguments)._replace(injectable_globals_pattern="(")

    monkeypatch.setattr(pipeline, "build_load_request", build_invalid_request)
    with Launcher() as launcher:
        assert grade_path(launcher, CORRECT_SUBMISSION, Options()).score == 100
