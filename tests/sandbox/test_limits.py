"""Resource limits and cleanup, for both backends and for an unprivileged user."""

import os
import signal
import sys

import pytest
from support.sandbox import (
    TIMEOUT_SECONDS,
    WITHOUT_FORK,
    WITHOUT_RESOURCE,
    linux_only,
    open_judge,
    wait_until,
)

CONFIGURATIONS = {
    "current user": {},
    "unprivileged user": {"unprivileged": True},
    "spawn backend": {"prelude": WITHOUT_FORK},
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or limits")


@pytest.fixture(scope="module", params=CONFIGURATIONS)
def judge(request):
    with open_judge(**CONFIGURATIONS[request.param]) as judge:
        yield judge


@pytest.mark.parametrize(
    ("source", "expected_code", "expected_text"),
    [
        ("while True: pass", "timeout", "time limit"),
        ("import time; time.sleep(600)", "timeout", "time limit"),
        ("while True: print('x' * 999)", "timeout", "time limit"),
        ("import sys; sys.exit(7)", "exited", "exit status 7"),
        ("import os; os._exit(0)", "exited", "exit status 0"),
        pytest.param("import ctypes; ctypes.string_at(0)", "exited", "SIGSEGV", marks=posix_only),
        pytest.param("import os; os.abort()", "exited", "SIGABRT", marks=posix_only),
        ("import os; os.write(channel._write_descriptor, b'100 of 100' * 9)", "exited", "channel"),
        (
            "from grader.sandbox import wire; wire.REPLY = wire.REQUEST; result = bytes(2**25)",
            "too-large",
            "32 MB",
        ),
    ],
)
def test_failure_is_classified_and_cleaned_up(judge, source, expected_code, expected_text):
    timeout = 0.05 if expected_code == "timeout" else TIMEOUT_SECONDS
    execution = judge.run_code(source, timeout)
    assert execution.finding_code == expected_code
    assert expected_text in execution.result
    assert not judge.account.list_scratch_directories()
    assert len(judge.account.list_sandbox_processes()) == 1  # the fork server or cleanup process


@linux_only
def test_reduced_memory_limit_has_headroom_that_an_import_raises(judge):
    source = """
from grader.sandbox.limits import reduce_memory_limit

def can_allocate(mb):
    try:
        return bool(bytes(mb * 2**20))
    except MemoryError:
        return False

with reduce_memory_limit(0):
    result = [can_allocate(50), can_allocate(200)]
    import colorsys
    result += [can_allocate(200), can_allocate(1000)]
result.append(can_allocate(1000))
"""
    assert judge.run_code(source).result == [True, False, True, False, True]


def test_memory_limit(judge):
    source = "import time; blocks = [b'x' * 2**20 for _ in range({mb})]; time.sleep({seconds})"
    below_limit = judge.run_code(source.format(mb=40, seconds=0.1), memory_mb=64)
    above_limit = judge.run_code(source.format(mb=300, seconds=600), memory_mb=64)
    assert below_limit.finding_code is None
    assert above_limit.finding_code == "out-of-memory"


@posix_only
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGTERM"])
def test_signal_that_the_grader_did_not_send_gives_no_mark(judge, signal_name):
    execution = judge.run_code(f"import os, signal; os.kill(os.getpid(), signal.{signal_name})")
    assert execution.finding_code == "no mark"
    assert f"killed by {signal_name}, which the grader did not send" in execution.result


@linux_only
def test_worker_that_closes_its_channel_and_is_killed_by_the_grader_has_exited(judge):
    source = "import os, time; os.closerange(3, 256); time.sleep(600)"
    assert judge.run_code(source).finding_code == "exited"


def test_reading_stdin_and_sending_too_much_raise_catchable_errors(judge):
    assert judge.run_code("input()").result == {"raised": "EOFError"}
    assert judge.run_code("result = bytes(2**25)").result == {"raised": "MessageTooLargeError"}


def test_long_output_is_truncated_to_its_start_and_end(judge):
    execution = judge.run_code("""
        import sys
        print("first")
        for _ in range(30_000): print("x" * 1000)
        print("λ last", end="", file=sys.stderr)
        result = 1
    """)
    assert execution.result == 1
    assert len(execution.output) < 2100
    assert execution.output.startswith("first\n")
    assert execution.output.endswith("λ last")


def test_output_is_kept_after_a_crash(judge):
    assert judge.run_code("import os; print('partial'); os._exit(1)").output == "partial\n"


@pytest.mark.parametrize(
    "source",
    [
        "for index in range(2500): open(str(index), 'w').close()",
        "for index in range(5): open(str(index), 'w').truncate(60 * 2**20)",
        "for _ in range(150): threading.Thread(target=time.sleep, args=[600]).start()",
    ],
    ids=["file count", "total size", "thread count"],
)
def test_exceeding_a_monitored_limit_kills_the_worker(judge, source):
    execution = judge.run_code(f"import threading, time\n{source}\ntime.sleep(600)")
    assert execution.finding_code == "blocked"


@linux_only
def test_unreadable_scratch_subdirectory_kills_the_worker():
    with open_judge(unprivileged=True) as judge:
        # The path is too long to list, whatever the fork server's capabilities are.
        execution = judge.run_code("""
            import os, time
            for _ in range(20):
                os.mkdir("d" * 250)
                os.chdir("d" * 250)
            time.sleep(600)
        """)
    assert execution.finding_code == "blocked"
    assert "cannot read" in execution.result


@posix_only
@pytest.mark.parametrize(
    "source",
    ["open('large', 'w').truncate(2**30)", "[open('file', 'w') for _ in range(300)]"],
    ids=["file size", "open files"],
)
def test_exceeding_a_file_rlimit_raises_os_error(judge, source):
    assert judge.run_code(source).result == {"raised": "OSError"}


@posix_only
def test_cleanup_removes_unreadable_and_deep_directories_without_following_symlinks(judge):
    outside_file = judge.account.write_file("outside/notes.txt", "original")
    judge.run_code(f"""
        import os
        os.symlink({str(outside_file.parent)!r}, "symlink")
        os.mkdir("unreadable", 0o300)
        open("unreadable/file", "w").close()
        for _ in range(1100):
            os.mkdir("nested")
            os.chdir("nested")
    """)
    assert outside_file.read_text() == "original"
    assert not judge.account.list_scratch_directories()


def test_environment_has_the_policys_variables_and_not_the_judges(judge):
    environment, scratch_directory = judge.run_code(
        "import os; result = dict(os.environ), os.getcwd()", environment={"REQUESTED": "value"}
    ).result
    assert environment.keys().isdisjoint({"FAKE_TOKEN", "PYTHONPATH"})
    assert environment["REQUESTED"] == "value"
    assert environment["HOME"] == environment["TMPDIR"] == scratch_directory


@pytest.mark.parametrize("confine", [True, False])
def test_reference_solution_cannot_be_imported(judge, confine):
    execution = judge.run_code("import grader.assignments", confine=confine)
    assert execution.result == {"raised": "ModuleNotFoundError"}


@linux_only
@pytest.mark.parametrize("configuration", CONFIGURATIONS)
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_killing_the_judge_leaves_no_process_or_directory(configuration, signal_name):
    with open_judge(**CONFIGURATIONS[configuration]) as judge:
        judge.submit_code(
            """
            from grader.sandbox.program import start_program
            program = start_program(["/bin/sleep", "600"])
            open("started", "w").close()
            program.wait()
            """,
            starts_program=True,
            readable=["/bin/sleep"],
        )
        assert wait_until(lambda: judge.account.find_scratch_files("started"))
        os.kill(judge.process.pid, getattr(signal, signal_name))
        assert wait_until(lambda: not judge.account.list_sandbox_resources())


def test_workers_run_without_the_resource_module_and_report_their_protections():
    with open_judge(prelude=WITHOUT_RESOURCE) as judge:
        execution = judge.run_code("result = 1")
    assert execution.result == 1
    assert {"time", "memory"} <= set(execution.protections)
    assert ("files" in execution.protections) == (sys.platform == "darwin")
