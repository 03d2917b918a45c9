"""`Launcher` and `WorkerProcess`, called in this process as the judge calls them."""

import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import psutil
import pytest
from support.sandbox import EXEC_SERVER_SOURCE, TIMEOUT_SECONDS, linux_only, wait_until

from grader.errors import GraderError
from grader.sandbox.excerpt import OutputExcerpt
from grader.sandbox.launcher import Launcher, Policy
from grader.sandbox.process import WorkerTerminatedError

default_backend_only = pytest.mark.parametrize("module_directory", ["default"], indirect=True)
LIST_MAPPED_FILES = (
    "result = [line.split(maxsplit=5)[-1].strip() for line in open('/proc/self/maps')]"
)


@pytest.fixture(params=["default", "spawn"])
def module_directory(request, tmp_path, monkeypatch):
    """Select a backend, and return a directory on `sys.path` that contains `exec_server`."""
    (tmp_path / "exec_server.py").write_text(EXEC_SERVER_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    if request.param == "spawn":
        monkeypatch.delattr(os, "fork", raising=False)
    return tmp_path


@pytest.fixture
def launcher(module_directory):
    with Launcher("exec_server:serve") as launcher:
        yield launcher


def send_request(worker, message, timeout=TIMEOUT_SECONDS):
    worker.timer.start(timeout)
    worker.send(message)
    return worker.receive()


def make_read_only_array(row_count):
    """Return an array of 3,200 bytes per row, in Fortran order."""
    array = np.arange(row_count * 400.0).reshape(400, row_count).T
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("backend_prelude", ["", "vars(os).pop('fork', None)"])
def test_creating_a_launcher_does_not_import_numpy(backend_prelude):
    source = f"""
        import os, sys
        {backend_prelude}
        from grader.sandbox.launcher import Launcher
        with Launcher("os:abort"):
            print("numpy" in sys.modules)
    """
    command = [sys.executable, "-c", textwrap.dedent(source)]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_each_message_delivers_new_writable_arrays(launcher):
    array = make_read_only_array(1000)
    overwrite = "message[0][:] = 0; result = message[0].flags.c_contiguous"
    with launcher.start(Policy()) as worker:
        for _ in range(2):
            echoed = send_request(worker, [array, "text", array[:500], np.ones(300_000)])
            assert np.array_equal(echoed[0], array)
            assert np.array_equal(echoed[2], array[:500])
            assert send_request(worker, overwrite) is True


@linux_only
@default_backend_only
def test_shared_arrays_are_limited_in_number_and_sealed(launcher):
    arrays = [make_read_only_array(row_count) for row_count in range(100, 140)]
    write_to_shared_files = textwrap.dedent("""
        import os
        paths = [f"/proc/self/fd/{descriptor}" for descriptor in range(99)]
        shared = [path for path in paths if os.path.exists(path) and "memfd" in os.readlink(path)]
        result = {"shared": len(shared), "denied": 0}
        for path in shared:
            try:
                os.write(os.open(path, os.O_RDWR), b"modified")
            except PermissionError:
                result["denied"] += 1
    """)
    for _ in range(2):
        with launcher.start(Policy(confine=False)) as worker:
            assert all(map(np.array_equal, send_request(worker, arrays), arrays, strict=True))
            assert send_request(worker, write_to_shared_files) == {"shared": 32, "denied": 32}


@linux_only
@default_backend_only
def test_only_large_read_only_arrays_are_shared(launcher):
    def is_shared(array):
        with launcher.start(Policy()) as worker:
            send_request(worker, array)
            return any("memfd:array" in name for name in send_request(worker, LIST_MAPPED_FILES))

    assert is_shared(make_read_only_array(100))
    assert not is_shared(make_read_only_array(10))
    assert not is_shared(make_read_only_array(100).copy())


@linux_only
@default_backend_only
def test_memory_mapped_file_is_shared_only_if_the_array_spans_it(launcher, tmp_path):
    path = tmp_path / "array.npy"
    np.save(path, np.arange(100_000.0))
    array = np.load(path, mmap_mode="r")
    with launcher.start(Policy()) as worker:
        assert np.array_equal(send_request(worker, array[:50_000]), array[:50_000])
        assert str(path) not in send_request(worker, LIST_MAPPED_FILES)
        assert np.array_equal(send_request(worker, array), array)
        assert str(path) in send_request(worker, LIST_MAPPED_FILES)


def test_workers_are_isolated_from_each_other(launcher):
    with launcher.start(Policy()) as first, launcher.start(Policy()) as second:
        directory = send_request(first, "import os, numpy; numpy.pi = 3; result = os.getcwd()")
        assert send_request(second, "import numpy; result = numpy.pi") == np.pi
        if "files" in second.protections:
            for path in (directory, os.path.dirname(directory)):
                reply = send_request(second, f"import os; os.listdir({path!r})")
                assert reply == {"raised": "PermissionError"}
        first.close()
        assert not os.path.exists(directory)
        assert send_request(second, [1]) == [1]


@linux_only
@default_backend_only
def test_judge_and_fork_server_do_not_leak_descriptors(launcher):
    def count_descriptors_after(worker_count):
        for index in range(worker_count):
            # A new hidden path makes the server rebuild its Landlock ruleset.
            hidden = (f"{os.__file__}{index}",) if index % 9 == 0 else ()
            with launcher.start(Policy(hidden=hidden)) as worker:
                server_pid = send_request(worker, "import os; result = os.getppid()")
        return psutil.Process(server_pid).num_fds(), psutil.Process().num_fds()

    assert count_descriptors_after(10) == count_descriptors_after(28)


def test_startup_time_does_not_count_toward_the_deadline(module_directory):
    (module_directory / "slow_import.py").write_text("import time; time.sleep(0.8)")
    # A blocked worker is allowed three times the timeout, which is less than that import takes.
    larger_than_socket_buffer = np.ones(400_000)
    with (
        Launcher("exec_server:serve", ["slow_import"]) as launcher,
        launcher.start(Policy()) as worker,
    ):
        assert len(send_request(worker, larger_than_socket_buffer, timeout=0.2)) == 400_000


@pytest.mark.parametrize(("cpu_seconds", "expected_code"), [(0, None), (0.15, "timeout")])
def test_outcome_is_the_same_if_the_judge_is_late(launcher, cpu_seconds, expected_code):
    source = f"""
import time
end = time.process_time() + {cpu_seconds}
while time.process_time() < end: pass
channel.send(1); open('sent', 'w')"""
    with launcher.start(Policy()) as worker:
        marker = send_request(worker, "import os; result = os.path.abspath('sent')")
        worker.timer.start(0.1)
        worker.send(source)
        assert wait_until(lambda: os.path.exists(marker))
        time.sleep(0.35)
        if expected_code:
            with pytest.raises(WorkerTerminatedError, match="time limit"):
                worker.receive()
        else:
            assert worker.receive() == 1


def test_distant_deadline_does_not_overflow(launcher):
    with launcher.start(Policy()) as worker:
        assert send_request(worker, "import time; time.sleep(0.05); result = 1", timeout=1e12) == 1


def test_send_times_out_if_the_worker_stops_reading_and_later_calls_fail_too(launcher):
    with launcher.start(Policy()) as worker:
        send_request(worker, "import time; channel.receive = lambda: time.sleep(600)")
        for message in (np.ones(10**6), None):
            with pytest.raises(WorkerTerminatedError) as raised:
                worker.timer.start(0.1)
                worker.send(message)
            assert raised.value.code == "timeout"


def test_startup_failure_raises_grader_error(module_directory):
    with (
        Launcher("exec_server:serve", ["no_such_library"]) as launcher,
        pytest.raises(GraderError, match=r"could not start.*no_such_library"),
    ):
        send_request(launcher.start(Policy()), None)


def test_closing_the_launcher_kills_its_workers(launcher):
    worker = launcher.start(Policy())
    pid, scratch_directory = send_request(worker, "import os; result = os.getpid(), os.getcwd()")
    launcher.close()
    assert not psutil.pid_exists(pid)
    assert not os.path.exists(os.path.dirname(scratch_directory))
    worker.close()
    with pytest.raises(GraderError):
        launcher.start(Policy())


@pytest.mark.parametrize("length", [0, 999, 1001, 2000, 2001, 9000])
@pytest.mark.parametrize("chunk_length", [7, 1500, 10_000])
def test_output_excerpt_does_not_depend_on_chunk_boundaries(length, chunk_length):
    text = "".join(map(str, range(9000)))[:length]
    excerpt = OutputExcerpt()
    for start in range(0, length, chunk_length):
        excerpt.add(text[start : start + chunk_length].encode())
    truncated = f"{text[:1000]}\n[... {length - 2000:,} bytes left out ...]\n{text[-1000:]}"
    assert str(excerpt) == (text if length <= 2000 else truncated)


@linux_only
@default_backend_only
@pytest.mark.parametrize("warm_up", ["", "os:getpid"])
def test_used_library_is_preloaded_after_a_warm_up_unless_memory_is_low(module_directory, warm_up):
    def is_preloaded(policy):
        with launcher.start(policy) as worker:
            source = "import sys; result = 'numpy.random' in sys.modules; import numpy.random"
            return send_request(worker, source)

    policies = [Policy(), Policy(memory_mb=512), Policy()]
    with Launcher("exec_server:serve", warm_up=warm_up) as launcher:
        assert list(map(is_preloaded, policies)) == [False, False, bool(warm_up)]
