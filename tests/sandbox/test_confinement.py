"""What a worker cannot access on Linux. Each target is a file, socket or process of the test."""

import contextlib
import errno
import shutil
import socket
import struct
from pathlib import Path

import psutil
import pytest
from support.sandbox import (
    IS_ROOT,
    UNPRIVILEGED_UID,
    WITHOUT_LANDLOCK,
    WITHOUT_LANDLOCK_AND_SECCOMP,
    Account,
    Judge,
    linux_only,
    open_judge,
    wait_until,
)

import grader
lazy from grader.sandbox.linux import seccomp  # importable only on Linux

pytestmark = linux_only
PERMISSION_ERROR = {"raised": "PermissionError"}
OS_ERROR = {"raised": "OSError"}
ALL_PROTECTIONS = ["time", "memory", "processes", "files", "network", "environment"]
CAP_DAC_READ_SEARCH_MASK = 1 << 2
# Each statement, with the errors that may refuse it. A hard link can fail with EXDEV.
FILE_OPERATIONS = {
    "open(path).read()": [PERMISSION_ERROR],
    "open(path, 'a').write('x')": [PERMISSION_ERROR],
    "open(path + '.new', 'w')": [PERMISSION_ERROR],
    "os.listdir(os.path.dirname(path))": [PERMISSION_ERROR],
    "os.remove(path)": [PERMISSION_ERROR],
    "os.rename(path, 'moved')": [PERMISSION_ERROR, OS_ERROR],
    "os.link(path, 'hard_link'); open('hard_link').read()": [PERMISSION_ERROR, OS_ERROR],
    "os.symlink(path, 'symlink'); open('symlink').read()": [PERMISSION_ERROR],
    "os.truncate(path, 0)": [PERMISSION_ERROR],
    "os.chmod(path, 0o777)": [PERMISSION_ERROR],
    "os.chown(path, -1, os.getgid())": [PERMISSION_ERROR],
    "os.utime(path, (0, 0))": [PERMISSION_ERROR],
    "os.setxattr(path, 'user.mark', b'100')": [PERMISSION_ERROR],
}


@pytest.fixture(scope="module", params=["current user", "unprivileged user"])
def judge(request):
    with open_judge(unprivileged=request.param == "unprivileged user") as judge:
        yield judge


@pytest.fixture
def account():
    with contextlib.closing(Account()) as account:
        yield account


def run_statement(judge, source, path="", **policy_fields):
    """Return the worker's reply to `source`: None if it neither raises nor sets `result`."""
    imports = "import ctypes, fcntl, os, resource, socket, subprocess"
    return judge.run_code(f"{imports}\npath = {str(path)!r}\n{source}", **policy_fields).result


def test_all_protections_are_active_and_capabilities_are_dropped(judge):
    execution = judge.run_code("result = open('/proc/self/status').read()")
    assert execution.protections == ALL_PROTECTIONS
    status = dict(line.split(":", 1) for line in execution.result.splitlines())
    # A Python in a private home directory needs CAP_DAC_READ_SEARCH.
    assert int(status["CapPrm"], 16) & ~CAP_DAC_READ_SEARCH_MASK == 0


@pytest.mark.parametrize(("source", "expected_errors"), FILE_OPERATIONS.items())
def test_files_outside_the_scratch_directory_are_inaccessible(judge, source, expected_errors):
    path = judge.account.write_file("course/answers.txt", "0.287629")
    original_stat = path.stat()
    assert run_statement(judge, source, path) in expected_errors
    assert path.stat() == original_stat
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("result = open(path).read()", "original"),
        ("open(path, 'a')", PERMISSION_ERROR),
        ("os.open(path, os.O_RDONLY | os.O_TRUNC)", PERMISSION_ERROR),
        ("os.fchmod(os.open(path, os.O_RDONLY), 0o777)", PERMISSION_ERROR),
        ("fcntl.ioctl(os.open(path, os.O_RDONLY), 0x40086602, bytes(8))", OS_ERROR),  # SETFLAGS
    ],
)
def test_readable_files_are_read_only(judge, source, expected):
    path = judge.account.write_file("tools/data.txt", "original")
    assert run_statement(judge, source, path, readable=[path.parent]) == expected
    assert path.read_text() == "original"


def test_hidden_paths_are_unreadable_inside_a_readable_tree(judge):
    public_file = judge.account.write_file("tree/public.txt", "")
    classmate_file = judge.account.write_file("tree/class/bo.py", "")
    library = judge.account.write_file("tree/class/venv/lib.py", "")
    assignment = judge.account.write_file("tree/a/assignment.py", "")
    bytecode = judge.account.write_file("tree/a/__pycache__/assignment.pyc", "")
    symlink = public_file.with_name("symlink")
    symlink.symlink_to(assignment)
    policy = {
        "readable": [public_file.parent, library.parent],
        "hidden": [classmate_file.parent, assignment],
    }
    for path in (public_file, library):
        assert run_statement(judge, "open(path)", path, **policy) is None
    for path in (classmate_file, assignment, bytecode, symlink):
        assert run_statement(judge, "open(path)", path, **policy) == PERMISSION_ERROR
    listing = run_statement(judge, "os.listdir(path)", classmate_file.parent, **policy)
    assert listing == PERMISSION_ERROR
    move_scratch_file = "os.mkdir('a'); open('b', 'w'); os.rename('b', 'a/b'); open('a/b')"
    assert run_statement(judge, move_scratch_file, **policy) is None
    # The next worker has the default policy, and inherits no access.
    assert run_statement(judge, "open(path)", public_file) == PERMISSION_ERROR


def test_grader_and_modules_on_pythonpath_are_unreadable(judge):
    for path in (grader.__file__, judge.account.write_file("modules/solution.py", "")):
        assert run_statement(judge, "open(path)", path) == PERMISSION_ERROR
    assert run_statement(judge, "import solution") == {"raised": "ModuleNotFoundError"}


def test_installed_grader_is_hidden_and_other_installed_packages_are_importable(account):
    site_packages = account.write_file("site-packages/sibling.py", "").parent
    shutil.copytree(Path(grader.__file__).parent, site_packages / "grader")
    account.write_file("modules/target/__init__.py", "")
    account.write_file(
        "modules/target-1.dist-info/RECORD", "target/__init__.py,,\n../../bin/tool,,\n"
    )
    # The judge has its current directory on sys.path. The fork server must not import from it.
    account.write_file("numpy.py", "raise SystemExit('the current directory is on sys.path')")
    prelude = (
        f"import sys; sys.path[0] = {str(site_packages)!r}; import numpy\n"
        f"sys.path.insert(1, {str(account.home)!r})\n"
    )
    with contextlib.closing(Judge(account, prelude)) as judge:
        grader_file = run_statement(judge, "import grader; result = grader.__file__")
        assert grader_file.startswith(str(site_packages))
        assert run_statement(judge, "import sibling, target") is None
        for path in (
            site_packages / "grader/errors.py",
            account.module_directory / "exec_server.py",
        ):
            assert run_statement(judge, "open(path)", path) == PERMISSION_ERROR


@pytest.mark.skipif(not IS_ROOT, reason="only root has capabilities to drop")
def test_installation_behind_a_private_symlink_is_importable_without_capabilities(account):
    for name in ("package/__init__.py", "package/submodule.py", "module.py"):
        account.write_file(f"public/site-packages/{name}", "")
    private_directory = account.home / "private"
    private_directory.mkdir(0o700)
    (private_directory / "symlink").symlink_to(account.home / "public")
    shutil.chown(private_directory, UNPRIVILEGED_UID)
    prelude = f"import sys; sys.path.append('{private_directory}/symlink/site-packages')"
    with contextlib.closing(Judge(account, prelude, preload=["package"])) as judge:
        assert run_statement(judge, "import module, package.submodule") is None


@pytest.mark.parametrize(
    ("family_name", "type_name", "statement"),
    [
        ("AF_INET", "SOCK_STREAM", "socket.socket().connect(address)"),
        ("AF_INET", "SOCK_DGRAM", "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', address)"),
        ("AF_UNIX", "SOCK_STREAM", "socket.socket(socket.AF_UNIX).connect(address)"),
        (
            "AF_UNIX",
            "SOCK_DGRAM",
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', address)",
        ),
    ],
    ids=["tcp", "udp", "unix stream", "unix datagram"],
)
def test_sockets_are_denied_when_confined(judge, family_name, type_name, statement):
    with socket.socket(getattr(socket, family_name), getattr(socket, type_name)) as listener:
        if family_name == "AF_UNIX":
            listener.bind(str(judge.account.home / type_name))
            judge.account.take_ownership(listener.getsockname())
        else:
            listener.bind(("127.0.0.1", 0))
        if type_name == "SOCK_STREAM":
            listener.listen()
        source = f"address = {listener.getsockname()!r}\n{statement}"
        assert run_statement(judge, source) == PERMISSION_ERROR
        assert run_statement(judge, source, confine=False) is None


@pytest.mark.parametrize(
    "source",
    [
        "os.kill(pid, 0)",
        "open(f'/proc/{pid}/environ')",
        "open(f'/proc/{pid}/mem')",
        "os.listdir(f'/proc/{pid}/fd')",
        "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
        "fcntl.fcntl(1, fcntl.F_SETOWN, pid)",
    ],
)
def test_judge_and_fork_server_are_inaccessible(judge, source):
    for pid_expression in (judge.process.pid, "os.getppid()"):
        assert run_statement(judge, f"pid = {pid_expression}\n{source}") == PERMISSION_ERROR


@pytest.mark.parametrize("confine", [True, False])
@pytest.mark.parametrize(
    "source",
    [
        "os.fork() or os._exit(0)",
        "subprocess.run(['/bin/true'])",
        "os.posix_spawn('/bin/true', ['true'], {})",
        "from grader.sandbox.linux import libc; libc.call_function('memfd_create', b'extra', 0)",
        "from grader.sandbox.program import start_program; start_program(['/bin/true'])",
    ],
)
def test_new_processes_and_memory_files_are_denied(judge, source, confine):
    assert run_statement(judge, source, confine=confine) == PERMISSION_ERROR


def test_resource_limits_cannot_be_raised(judge):
    source = "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))"
    assert run_statement(judge, source) == {"raised": "ValueError"}


def test_shared_mappings_count_toward_the_memory_limit(judge):
    assert run_statement(judge, "import mmap; mmap.mmap(-1, 2**29)", memory_mb=64) == OS_ERROR


def test_unlinked_open_files_count_toward_the_disk_limit(judge):
    execution = judge.run_code("""
        import tempfile, time
        files = [tempfile.TemporaryFile() for _ in range(5)]
        for file in files: file.truncate(60 * 2**20)
        time.sleep(600)
    """)
    assert execution.finding_code == "blocked"


def test_worker_inherits_no_descriptors_and_no_session(judge):
    source = "result = len(os.listdir('/proc/self/fd')), os.getsid(0) == os.getpid()"
    assert run_statement(judge, source) == [5, True]  # three streams, the channel, and listdir's


def test_started_program_is_confined_and_worker_cannot_fork_afterwards(judge):
    answers = judge.account.write_file("course/answers.txt", "0.287629")
    execution = judge.run_code(
        f"""
        import os
        from grader.sandbox.program import start_program
        script = "ulimit -v; read line < {answers}; echo [$line]; /bin/true & echo forked"
        start_program(["/bin/sh", "-c", script]).wait()
        os.fork() or os._exit(0)
        """,
        starts_program=True,
        readable=["/bin/sh", "/bin/true"],
    )
    assert execution.result == PERMISSION_ERROR
    assert execution.output.split()[0].isdigit()  # not "unlimited"
    assert "[]" in execution.output
    assert "forked" not in execution.output


def test_common_libraries_work_when_confined(judge):
    execution = judge.run_code("""
        import asyncio, concurrent.futures, tempfile
        import matplotlib.pyplot as plt, pandas, scipy.optimize, sklearn.preprocessing
        plt.plot([1, 2]); plt.savefig(tempfile.mktemp(".png"), dpi=10)
        asyncio.run(asyncio.sleep(0))
        pandas.DataFrame({"y": [1, 2]}).to_csv("labels.csv")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            labels = pool.submit(pandas.read_csv, "labels.csv").result()[["y"]]
        result = sklearn.preprocessing.OneHotEncoder().fit_transform(labels).toarray().tolist()
    """)
    assert execution.result == [[1, 0], [0, 1]]
    assert execution.output == ""


def test_killed_fork_server_kills_its_worker_and_is_restarted():
    with open_judge() as judge:
        judge.submit_code("import time; open('started', 'w').close(); time.sleep(600)")
        assert wait_until(lambda: judge.account.find_scratch_files("started"))
        (fork_server,) = psutil.Process(judge.process.pid).children()
        fork_server.kill()
        assert judge.read_result().finding_code == "no mark"
        assert judge.run_code("result = 1").result == 1
        judge.close()
        assert not judge.account.list_sandbox_resources()


@pytest.mark.parametrize("abi_version", [1, 2, 3, 5])
def test_older_landlock_abi_confines_files(account, abi_version):
    account.write_file(
        "modules/older_abi.py",
        f"""
        from unittest import mock
        mock.patch("grader.sandbox.linux.landlock.get_abi_version", lambda: {abi_version}).start()
        """,
    )
    path = account.write_file("course/answers.txt", "0.287629")
    with contextlib.closing(Judge(account, preload=["older_abi"])) as judge:
        assert judge.run_code("").protections == ALL_PROTECTIONS
        for source, expected_errors in FILE_OPERATIONS.items():
            assert run_statement(judge, source, path) in expected_errors, source


@pytest.mark.parametrize(
    ("prelude", "missing_protections"),
    [
        (WITHOUT_LANDLOCK, {"files"}),
        (WITHOUT_LANDLOCK_AND_SECCOMP, {"files", "network", "processes"}),
    ],
    ids=["no Landlock", "no Landlock or seccomp"],
)
def test_missing_kernel_feature_is_reported_and_root_switches_user(prelude, missing_protections):
    with open_judge(prelude=prelude) as judge:
        execution = judge.run_code("import os, sqlite3; open('file', 'w'); result = os.getuid()")
        expected_protections = set(ALL_PROTECTIONS) - missing_protections
        if IS_ROOT:
            expected_protections.add("user")
            assert execution.result > 0
            root_file = judge.account.write_file("results.json", "")
            assert run_statement(judge, "open(path, 'w')", root_file) == PERMISSION_ERROR
            assert run_statement(judge, f"os.kill({judge.process.pid}, 0)") == PERMISSION_ERROR
        assert set(execution.protections) == expected_protections


def test_child_that_leaves_the_process_group_is_killed_without_seccomp():
    with open_judge(prelude=WITHOUT_LANDLOCK_AND_SECCOMP) as judge:
        execution = judge.run_code("""
            import os, time
            child_pid = os.fork()
            if child_pid == 0:
                os.setsid()
                time.sleep(600)
            while os.getsid(child_pid) != child_pid:
                time.sleep(0.01)
            result = child_pid
        """)
        assert not psutil.pid_exists(execution.result)


def emulate_filter(bpf_program, audit_architecture, syscall_number):
    """Return the errno with which a filter without argument checks fails a call, or 0."""
    load, jump_if_equal, return_opcode = 0x20, 0x15, 0x06
    instructions = list(struct.iter_unpack("HBBI", bpf_program))
    index = 0
    while True:
        opcode, skip_if_true, skip_if_false, operand = instructions[index]
        index += 1
        if opcode == return_opcode:
            return operand & 0xFFFF
        if opcode == load:
            accumulator = audit_architecture if operand else syscall_number
        else:
            is_true = accumulator == operand if opcode == jump_if_equal else accumulator >= operand
            index += skip_if_true if is_true else skip_if_false


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_filter_dispatches_each_syscall_to_its_rule(machine):
    column, architecture = seccomp.MACHINES[machine]
    errnos = {name: number for number, name in enumerate(seccomp.SYSCALL_NUMBERS, start=100)}
    rules = {name: seccomp.fail_with_errno(number) for name, number in errnos.items()}
    bpf_program = seccomp.assemble_filter(rules, machine)
    expected = {seccomp.SYSCALL_NUMBERS[name][column]: number for name, number in errnos.items()}
    for number in range(424):
        assert emulate_filter(bpf_program, architecture, number) == expected.get(number, 0)
    x32_write, audit_arch_i386 = 0x40000001, 0x40000003
    assert emulate_filter(bpf_program, architecture, x32_write) == errno.ENOSYS
    assert emulate_filter(bpf_program, audit_arch_i386, 1) == errno.ENOSYS


def test_unprivileged_account_changes_uid_and_lists_its_resources():
    """Check the test support itself, on which the assertions about cleanup depend."""
    with open_judge(unprivileged=True) as judge:
        assert judge.run_code("import os; result = os.getuid()").result == UNPRIVILEGED_UID
        assert len(judge.account.list_sandbox_resources()) == 2  # the server and its directory
