"""Scheduling jobs and running one, with stubs in place of the processes."""

import tempfile
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, nullcontext
from copy import replace
from itertools import groupby
from pathlib import Path

import pytest
from support.batch import CORRECT_CODE, build_scaling_code, write_scaling_assignment, write_tree
from support.sandbox import linux_only

import grader
from grader.assignments.ex4 import assignment
from grader.assignments.lookup import AssignmentFiles
from grader.batch import batch_worker
from grader.batch.batch_worker import BatchWorker, Job, UnsupportedHostError
from grader.batch.bundle import Bundle
from grader.batch.config import AssignmentSnapshot, BatchConfig, build_config, take_snapshot
from grader.batch.entries import Entry
from grader.batch.environment import Environment
from grader.batch.job_queue import JobQueue
from grader.batch.result import JobOutput, Result, build_fault_output
from grader.batch.roster import build_roster
from grader.batch.store import open_store
from grader.options import Options
from grader.pipeline import GradingResult
from grader.report import Finding, PartResult, Report

SNAPSHOT = AssignmentSnapshot({}, "", "")
CONFIG = BatchConfig(Options(), {}, AssignmentFiles({}, ""), SNAPSHOT, grader.__version__)
ENVIRONMENT = Environment("python", "octave")
JOB = Job("ada", Bundle({"ada.py": CORRECT_CODE.encode()}))


class StubPool:
    """Finishes each job at once. The first `failure_count` jobs fail as if the process died."""

    def __init__(self, failure_count=0):
        self.failure_count = failure_count
        self.events = []

    def list_environments(self):
        return [ENVIRONMENT]

    def get_capacity(self):
        return 2

    def submit_job(self, job):
        self.events.append(f"submit {job.student_label}")
        future = Future()
        if self.failure_count:
            self.failure_count -= 1
            future.set_exception(BrokenExecutor())
        else:
            reports = {"html": b"", "json": b""}
            future.set_result(JobOutput(Result("graded", (1,)), reports, ENVIRONMENT))
        return future

    def record_progress(self, finished_count, total_count):
        self.events.append("progress")


def run_queue(pool, directory, entries, config=CONFIG):
    students = build_roster(entries, handouts=()).students
    with open_store(directory, []) as store:
        queue = JobQueue(pool, store, config, pool.record_progress)
        return [row.result for row in queue.grade_students(students)]


def test_jobs_of_a_lost_process_are_retried_one_at_a_time(tmp_path):
    pool = StubPool(failure_count=2)
    results = run_queue(pool, tmp_path, [Entry(("ada.py",)), Entry(("bo.py",))])
    # Progress is reported when jobs finish, so consecutive submissions run at the same time.
    groups = groupby(pool.events, key=lambda event: event.startswith("submit"))
    assert [len(list(events)) for is_submission, events in groups if is_submission] == [2, 1, 1]
    assert [result.status for result in results] == ["graded", "graded"]


def test_second_failure_is_a_fault_and_removes_outdated_reports(tmp_path):
    entries = [Entry(("ada.py",))]
    run_queue(StubPool(), tmp_path, entries)
    write_tree(tmp_path, {"reports/ada.html": "edited"})
    changed_config = replace(CONFIG, version="99")
    (result,) = run_queue(StubPool(failure_count=2), tmp_path, entries, changed_config)
    assert (result.status, result.score) == ("fault", None)
    assert [path.name for path in (tmp_path / "reports").iterdir()] == ["ada.html"]


def test_unreadable_file_is_a_fault(tmp_path):
    entry = Entry(("ada.py",), read=(tmp_path / "deleted.py").read_bytes)
    (result,) = run_queue(StubPool(), tmp_path, [entry])
    assert result.status == "fault"
    assert "deleted.py" in result.note


def test_config_fingerprint_depends_on_contents_and_not_on_paths():
    moved = replace(CONFIG, options=Options(root=Path("a"), fixtures=Path("b")))
    assert moved.compute_fingerprint() == CONFIG.compute_fingerprint()
    with_helper = replace(CONFIG, shared_files={"utils.py": b""})
    assert with_helper.compute_fingerprint() != CONFIG.compute_fingerprint()


def run_job():
    with closing(BatchWorker(CONFIG, ENVIRONMENT)) as worker:
        return worker.run_job(JOB).result


@linux_only
def test_submission_that_exited_is_graded_again(monkeypatch):
    parts = tuple(PartResult(part.id, "", "error", 0, part.points) for part in assignment.parts)
    reports = [
        Report("ex4", "ada.py", 0, parts, (Finding(code, "error", ""),))
        for code in ("exited", "second")
    ]
    sessions = (nullcontext(GradingResult(report)) for report in reports)
    monkeypatch.setattr(batch_worker, "open_grading_session", lambda *arguments: next(sessions))
    assert run_job().cause_codes == ["second"]


@linux_only
def test_unexpected_exception_becomes_a_fault(monkeypatch):
    monkeypatch.setattr(batch_worker, "open_grading_session", lambda *arguments: 1 / 0)
    result = run_job()
    assert result.status == "fault"
    assert "ZeroDivisionError" in result.note


@linux_only
@pytest.mark.parametrize(("factor", "is_accepted"), [("2.0000001", True), ("-2", False)])
def test_remote_assignment_may_differ_only_by_rounding(tmp_path, monkeypatch, factor, is_accepted):
    _, file = write_scaling_assignment(tmp_path, "float(os.environ['SCALE'])")
    monkeypatch.setenv("SCALE", "2")
    options = Options(file)
    config = build_config(options, take_snapshot(options)[1], build_roster([], ()), True)
    monkeypatch.setenv("SCALE", factor)
    job = Job("ada", Bundle({"ada.py": build_scaling_code("2").encode()}))
    with closing(BatchWorker(config, ENVIRONMENT, is_remote=True)) as worker:
        if is_accepted:
            assert worker.run_job(job).result.score == 10
        else:
            with pytest.raises(UnsupportedHostError, match="other points or expected values"):
                worker.run_job(job)


def test_faults_that_differ_only_in_a_scratch_path_have_one_message():
    paths = [Path(tempfile.gettempdir(), f"grader-{name}", name) for name in ("a1", "b2")]
    messages = {build_fault_output(f"Cannot create '{path}'.").result.note for path in paths}
    assert messages == {f"Cannot create '{tempfile.gettempdir()}'."}


@linux_only
def test_signature_excludes_the_shared_code():
    assert run_job().signature
    config = replace(CONFIG, shared_files={"template.py": CORRECT_CODE.encode()})
    with closing(BatchWorker(config, ENVIRONMENT)) as worker:
        assert worker.run_job(JOB).result.signature == b""
