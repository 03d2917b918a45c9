"""`grader batch --scheduler`, with a real Dask scheduler and two workers on loopback."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from support.batch import (
    CORRECT_CODE,
    LONG_TIMEOUT_OPTION,
    TIMEOUT_SECONDS,
    WRONG_CODE,
    build_blocking_code,
    build_code_with,
    build_scaling_code,
    is_being_graded,
    list_error_lines,
    read_grades,
    read_scores,
    run_batch,
    start_batch,
    wait_while_running,
    write_scaling_assignment,
    write_tree,
)
from support.sandbox import linux_only, wait_until
lazy from distributed import Client
lazy from scipy.io import savemat

from grader.errors import GraderError
lazy from grader.batch import cluster as cluster_module

pytestmark = linux_only

ASSIGNMENT_CODE = """\
from grader.assignments.ex4 import assignment as course
from pathlib import Path
from weighting import POINTS

POINTS += int((Path(__file__).parent / "../data/bonus.txt").read_text())

assignment = course.changed(name="lab", points={"regularized_cost": POINTS})
"""
# Simulates a worker on another machine, which cannot open the instructor's files.
WORKER_PRELOAD_CODE = """\
import sys

def deny_instructor_files(event, arguments):
    if event == "open" and "instructor-machine" in str(arguments[0]):
        raise FileNotFoundError(arguments[0])

sys.addaudithook(deny_instructor_files)
"""
WITHOUT_GRADER_CODE = "import sys\nsys.modules['grader'] = None\n"


class Cluster:
    """A scheduler without workers. `stack` stops every process."""

    def __init__(self, directory, stack):
        self.directory, self._stack = directory, stack
        self._workers = []
        self.scheduler_file = directory / "scheduler.json"
        self._start_dask("scheduler", "scheduler", "--port", "0")
        client = Client(scheduler_file=str(self.scheduler_file), timeout=TIMEOUT_SECONDS)
        self.client = stack.enter_context(client)
        self.address = client.scheduler.address

    def start_worker(self, name, preload_code=WORKER_PRELOAD_CODE):
        """Return the worker's TMPDIR and its process."""
        write_tree(self.directory, {f"{name}.py": preload_code})
        arguments = ["worker", "--no-nanny", "--nthreads", "2", "--preload", f"{name}.py"]
        self._workers.append(self._start_dask(name, *arguments))
        return self.directory / name, self._workers[-1]

    def kill_workers(self):
        for worker in self._workers:
            worker.kill()
        assert wait_until(lambda: not self.client.nthreads())

    def has_batch_plugin(self):
        names = self.client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.worker_plugins]
        )
        return any(name.startswith("backprop-grader") for name in names)

    def _start_dask(self, name, *arguments):
        (self.directory / name).mkdir(parents=True)
        command = [sys.executable, "-m", "dask", *arguments]
        command += ["--scheduler-file", self.scheduler_file, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"TMPDIR": str(self.directory / name)}
        process = subprocess.Popen(
            command, cwd=self.directory, env=environment, stderr=subprocess.DEVNULL
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    scheduler.kill_workers()


def test_results_equal_local_results_when_a_worker_is_killed_during_a_job(cluster, tmp_path):
    workers = dict(cluster.start_worker(name) for name in ("first", "second"))
    cluster.client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
    top = tmp_path / "instructor-machine"
    remote_output, local_output = top / "remote", top / "local"
    release_file = tmp_path / "release"
    files = {
        "lab.py": ASSIGNMENT_CODE,
        "weighting.py": "POINTS = 20\n",
        "../data/bonus.txt": "5",
        "blocked.py": build_blocking_code(release_file),
        "imports_assignment.py": "from lab import *\n",
        "reads_file.py": build_code_with(f"open({str(cluster.scheduler_file)!r})"),
        "correct.py": CORRECT_CODE,
        "wrong.py": WRONG_CODE,
    }
    source = write_tree(top / "class", files)
    generator = np.random.default_rng(0)
    shapes = {"Theta1": (25, 401), "Theta2": (10, 26)}
    weights = {name: generator.normal(0, 0.1, shape) for name, shape in shapes.items()}
    savemat(top / "ex4weights.mat", weights)
    arguments = ["--assignment", source / "lab.py", "--fixtures", top, *LONG_TIMEOUT_OPTION]
    remote_arguments = [*arguments, "--scheduler", cluster.address]

    def find_blocked_workers():
        return [worker for path, worker in workers.items() if is_being_graded("blocked.py", path)]

    # The job cannot finish before the release, so the worker is always killed in the middle of it.
    with start_batch(source, remote_output, *remote_arguments) as process:
        wait_while_running(process, find_blocked_workers)
        (worker,) = find_blocked_workers()
        worker.kill()
        worker.wait()
        release_file.touch()
        _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, list_error_lines(stderr)) == (0, [])
    assert wait_until(lambda: not any(cluster.directory.glob("*/grader-*")))

    run_batch(source, local_output, *arguments)
    assert read_grades(remote_output) == read_grades(local_output)
    assert read_scores(remote_output) == {
        **dict.fromkeys(["blocked", "correct"], "110"),
        "imports_assignment": "0",
        "reads_file": "5",
        "wrong": "85",
    }
    remote_report = (remote_output / "reports/wrong.json").read_text()
    assert remote_report == (local_output / "reports/wrong.json").read_text()
    assert "ex4weights.mat" in remote_report

    # A local run reuses the cluster's results, until a module of the assignment changes.
    for student in ("imports_assignment", "reads_file", "wrong"):
        (source / f"{student}.py").unlink()
    assert "2 unchanged" in run_batch(source, remote_output, *arguments).stdout
    write_tree(source, {"weighting.py": "POINTS = 21\n"})
    assert "unchanged" not in run_batch(source, remote_output, *remote_arguments).stdout
    assert read_scores(remote_output)["blocked"] == "111"


def test_late_worker_grades_or_is_named_with_the_reason_why_it_cannot(cluster, tmp_path):
    source = write_tree(tmp_path / "class", {"ada.py": build_scaling_code("2")})
    output = tmp_path / "out"
    arguments = [*write_scaling_assignment(tmp_path, "2"), "--scheduler", cluster.address]

    def run_with_late_worker(name, preload_code):
        with start_batch(source, output, *arguments) as process:
            wait_while_running(process, cluster.has_batch_plugin)
            cluster.start_worker(name, preload_code)
            _, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        return process.returncode, list_error_lines(stderr)

    exit_status, (line,) = run_with_late_worker("bare", WITHOUT_GRADER_CODE)
    assert exit_status == 2
    assert re.search(r"The Dask worker tcp://\S+ cannot import the grader", line)
    cluster.kill_workers()

    # This worker's variable gives it another data file than the one that the batch read.
    write_tree(tmp_path, {"local.txt": "2", "remote.txt": "3"})
    preload_code = f"import os\nos.environ['DATA'] = {str(tmp_path / 'remote.txt')!r}\n"
    assert run_with_late_worker("complete", preload_code) == (0, [])
    assert read_scores(output) == {"ada": "10"}
    write_scaling_assignment(tmp_path, "np.loadtxt(os.environ['DATA'])")
    environment = {"DATA": str(tmp_path / "local.txt")}
    process = run_batch(source, output, *arguments, expected_status=2, env=environment)
    assert "has its own" in process.stderr


def test_cluster_without_workers_raises_after_the_time_limit(monkeypatch):
    clock = SimpleNamespace(now=0)
    thread_counts = {"worker": 3}
    client = SimpleNamespace(
        status="closed",
        nthreads=lambda: thread_counts,
        register_plugin=lambda plugin: None,
        get_executor=lambda pure: None,
        close=lambda: None,
    )
    monkeypatch.setattr(cluster_module.distributed, "Client", lambda *args, **kwargs: client)
    monkeypatch.setattr(cluster_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(cluster_module.logging, "disable", lambda level: None)
    with closing(
        cluster_module.ClusterPool(SimpleNamespace(version=""), "mock-address", "id")
    ) as pool:
        clock.now += 100
        assert pool.get_capacity() == 12
        thread_counts.clear()
        clock.now += 59
        assert pool.get_capacity() == 4
        clock.now += 2
        with pytest.raises(GraderError, match="no worker for 60 s"):
            pool.get_capacity()


def test_unreachable_scheduler_is_a_one_line_error(tmp_path):
    source = write_tree(tmp_path / "class", {"ada.py": CORRECT_CODE})
    environment = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"}
    with socket.socket() as bound_socket:  # holds a port on which nothing listens
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        process = run_batch(
            source, tmp_path / "out", "--scheduler", address, expected_status=2, env=environment
        )
    (line,) = process.stderr.splitlines()
    assert "Cannot reach a Dask scheduler" in line
