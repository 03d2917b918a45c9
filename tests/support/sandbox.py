"""Runs sandbox tests in a separate judge process: as another user, or with a feature disabled."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

import grader
from grader.paths import PACKAGE_DIRECTORIES

UNPRIVILEGED_UID = 54321
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
TIMEOUT_SECONDS = 60
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="tests Linux's confinement")

# The source of the module `exec_server`. It executes a string and replies with the variable
# `result`, or with the type of the exception. It echoes other messages, storing each as `message`.
EXEC_SERVER_SOURCE = """
import subprocess

def serve(channel):
    namespace = {"channel": channel}
    while True:
        message = channel.receive()
        if not isinstance(message, str):
            namespace["message"] = message
            channel.send(message)
            continue
        try:
            exec(message, namespace)
            channel.send(namespace.get("result"))
        except MemoryError:
            raise
        except Exception as error:
            channel.send({"raised": type(error).__name__})
"""
_JUDGE_SOURCE = """
import json, sys
from grader.errors import GraderError
from grader.sandbox.launcher import Launcher, Policy
from grader.sandbox.process import WorkerTerminatedError

with Launcher("exec_server:serve", ["numpy", *sys.argv[1:]]) as launcher:
    for line in sys.stdin:
        source, timeout, policy_fields = json.loads(line)
        with launcher.start(Policy(**policy_fields)) as worker:
            protections = worker.protections
            try:
                worker.timer.start(timeout)
                worker.send(source)
                result, finding_code = worker.receive(), None
            except WorkerTerminatedError as error:
                result, finding_code = str(error), error.code
            except GraderError as error:
                result, finding_code = str(error), "no mark"
        print(json.dumps([result, finding_code, worker.output, protections]), flush=True)
"""

# Preludes: code that runs first in the judge process, to simulate a system without a feature.
WITHOUT_FORK = "import os\nvars(os).pop('fork', None)\n"
WITHOUT_RESOURCE = "import sys\nsys.modules['resource'] = None\n"
# A filter without rules still fails all recent system calls with ENOSYS, including Landlock's.
WITHOUT_LANDLOCK = """
from grader.sandbox.linux import libc, seccomp
libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
seccomp.install_filter(seccomp.assemble_filter({}))
"""
WITHOUT_LANDLOCK_AND_SECCOMP = f"""{WITHOUT_LANDLOCK}
import errno
rule = seccomp.match_argument(
    0, [libc.PR_SET_SECCOMP], then=seccomp.fail_with_errno(errno.EINVAL), otherwise=seccomp.ALLOW
)
seccomp.install_filter(seccomp.assemble_filter({{"prctl": rule}}))
"""


class ExecutionResult(NamedTuple):
    result: object  # the worker's reply, or the message of its WorkerTerminatedError
    finding_code: str | None  # the code of that error
    output: str
    protections: list[str]


class Account:
    """The current or an unprivileged user, with a temporary home directory."""

    def __init__(self, unprivileged=False):
        self._is_unprivileged = unprivileged
        self._python_command = _find_unprivileged_python() if unprivileged else [sys.executable]
        if not self._python_command:
            pytest.skip("switching to another user requires root and setpriv")
        self.home = Path(tempfile.mkdtemp(prefix="sandbox-test-")).resolve()
        self.home.chmod(0o755)
        self.temporary_directory = self.write_file("temporary/.keep", "").parent
        self.module_directory = self.write_file("modules/exec_server.py", EXEC_SERVER_SOURCE).parent
        self._environment = _build_environment(self.module_directory)
        self._environment |= {"TMPDIR": str(self.temporary_directory), "FAKE_TOKEN": "fake-secret"}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Compiling doubles a run's time.

    def write_file(self, relative_path, text):
        path = self.home / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        self.take_ownership(path, *(self.home / parent for parent in Path(relative_path).parents))
        return path

    def take_ownership(self, *paths):
        if self._is_unprivileged:
            for path in paths:
                os.chown(path, UNPRIVILEGED_UID, UNPRIVILEGED_UID)

    def start_python(self, *arguments, stderr=None):
        return subprocess.Popen(
            [*self._python_command, *map(str, arguments)],
            env=self._environment,
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    def list_sandbox_processes(self):
        """Return the processes whose HOME is inside this account's temporary directory."""
        prefix = str(self.temporary_directory)
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("HOME", "").startswith(prefix)
        ]

    def list_scratch_directories(self):
        return list(self.temporary_directory.glob("grader-*/*"))

    def find_scratch_files(self, name):
        return list(self.temporary_directory.glob(f"grader-*/*/{name}"))

    def list_sandbox_resources(self):
        """Return the sandbox's processes and root directories."""
        return [*self.list_sandbox_processes(), *self.temporary_directory.glob("grader-*")]

    def close(self):
        shutil.rmtree(self.home)


class Judge:
    """A process with one launcher, which runs each submitted source in a new worker."""

    def __init__(self, account, prelude="", preload=()):
        self.account = account
        self.process = account.start_python("-c", prelude + _JUDGE_SOURCE, *preload)

    def submit_code(self, source, timeout=TIMEOUT_SECONDS, **policy_fields):
        request = json.dumps([textwrap.dedent(source), timeout, policy_fields], default=str)
        print(request, file=self.process.stdin, flush=True)

    def read_result(self):
        return ExecutionResult(*json.loads(self.process.stdout.readline()))

    def run_code(self, source, timeout=TIMEOUT_SECONDS, **policy_fields):
        self.submit_code(source, timeout, **policy_fields)
        return self.read_result()

    def close(self):
        self.process.communicate(timeout=TIMEOUT_SECONDS)


@contextlib.contextmanager
def open_judge(unprivileged=False, prelude=""):
    with (
        contextlib.closing(Account(unprivileged)) as account,
        contextlib.closing(Judge(account, prelude)) as judge,
    ):
        yield judge


def wait_until(condition):
    """Poll `condition` until it is true or the timeout expires, and return its last value."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@functools.cache
def _find_unprivileged_python():
    """Return a command that runs this Python version and its packages as UNPRIVILEGED_UID."""
    if not (IS_ROOT and shutil.which("setpriv")):
        return None
    uid = UNPRIVILEGED_UID
    setpriv = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    system_python = f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}"
    # The last candidate is for a Python in a private home directory.
    read_capability = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    candidates = [([], sys.executable), ([], system_python), (read_capability, sys.executable)]
    for options, executable in candidates:
        # setpriv still has its capabilities when it executes a program, so `env` runs in between.
        command = [*setpriv, *options, "env", executable]
        import_check = subprocess.run(
            [*command, "-c", "import ctypes, numpy, grader"],
            env=_build_environment(),
            cwd="/",
            capture_output=True,
        )
        if import_check.returncode == 0:
            return command
    return None


def _build_environment(*module_directories):
    site_directories = [entry for entry in sys.path if entry.endswith(PACKAGE_DIRECTORIES)]
    search_path = [*module_directories, *site_directories, Path(grader.__file__).parents[1]]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, search_path))}
