"""How a forked worker confines itself: resource limits, user, Landlock, capabilities, seccomp."""

import ctypes
import functools
import os
import resource
import signal
import struct
import sys
from collections.abc import Sequence
from types import ModuleType

from grader.sandbox import interpreter, limits, paths, program
from grader.sandbox.linux import landlock, libc, seccomp
from grader.sandbox.policy import Policy

assert sys.platform == "linux"

_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)  # interface version 3, this process
# Effective, permitted and inheritable: the low 32 bits of each set, then the high 32 bits.
_CAPABILITY_SETS = struct.Struct("6I")
_CAP_DAC_READ_SEARCH = 2
_FIRST_UNUSED_UID = 0x70000000  # above user accounts and the ranges that systemd gives containers
_NOBODY_UID = 65534


class Confinement:
    """Created once in the fork server, so that workers inherit whatever can be computed ahead."""

    def __init__(self, root_directory: str) -> None:
        self._landlock_abi = landlock.get_abi_version()
        self._file_rules = (
            landlock.FileRules(self._landlock_abi, root_directory) if self._landlock_abi else None
        )
        # The real path of each entry of `sys.path` that belongs to the installation.
        self._real_paths = {
            entry: os.path.realpath(entry)
            for entry in sys.path
            if interpreter.is_installation_entry(entry) and os.path.exists(entry)
        }
        self._server_pid = os.getpid()
        libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)  # required by both Landlock and seccomp
        self._has_seccomp = seccomp.is_available()

    def prepare(self, policy: Policy) -> None:
        """Build and cache the rules for `policy`. The fork server calls this before each fork."""
        if self._has_seccomp:
            seccomp.build_startup_template(policy.confine, policy.starts_program)
        if policy.confine and self._file_rules:
            self._file_rules.prepare(policy)

    def enforce(self, policy: Policy, scratch_directory: str) -> list[str]:
        """Confine this process, and return the active protections. The order of steps matters."""
        limits.apply_file_limits()
        protections = []
        needs_separate_user = policy.confine and not (self._file_rules and self._has_seccomp)
        if needs_separate_user and _switch_to_unprivileged_user(scratch_directory):
            limits.lower_resource_limit(resource.RLIMIT_NPROC, 2 * limits.MAX_THREADS)
            protections.append("user")
        if policy.confine and self._file_rules:
            self._file_rules.enforce(scratch_directory)
            if self._has_seccomp or self._landlock_abi >= landlock.MIN_TRUNCATE_ABI:
                protections.append("files")
        _drop_capabilities([*self._real_paths.values(), *policy.readable, scratch_directory])
        for entry, real_path in self._real_paths.items():
            if entry != real_path and not _has_read_permission(entry):
                _redirect_imports(entry, real_path)
        _set_parent_death_signal(self._server_pid)  # A change of user would have cleared it.
        if self._has_seccomp:
            template = seccomp.build_startup_template(policy.confine, policy.starts_program)
            seccomp.install_template(template)
            protections += ["processes", "network"] if policy.confine else ["processes"]
        if policy.starts_program:
            restrict_program = functools.partial(self._restrict_program, os.getpid())
            program.grant_permit(
                program.ProgramPermit(restrict_program, self._forbid_new_processes)
            )
        return protections

    def _restrict_program(self, worker_pid: int) -> None:
        _set_parent_death_signal(worker_pid)
        self._forbid_new_processes()

    def _forbid_new_processes(self, program_pid: int = 0) -> None:
        if self._has_seccomp:
            seccomp.install_template(seccomp.build_process_template(), program_pid)


def _set_parent_death_signal(parent_pid: int) -> None:
    """Have the kernel kill this process when its parent, `parent_pid`, exits."""
    libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        raise ProcessLookupError(f"the parent process {parent_pid} has exited")


def _switch_to_unprivileged_user(scratch_directory: str) -> bool:
    """Switch from root to a uid that owns only `scratch_directory`. Return whether it succeeded."""
    if os.geteuid() != 0:
        return False
    # One uid per worker isolates workers from each other. A container may map only 65,536 uids.
    for uid in (_FIRST_UNUSED_UID + os.getpid(), _NOBODY_UID):
        try:
            os.setgroups([])
            os.setresgid(uid, uid, uid)
            os.chown(scratch_directory, uid, uid)
        except OSError:
            continue
        libc.prctl(libc.PR_SET_KEEPCAPS, 1)  # `_drop_capabilities` decides which one to keep.
        os.setresuid(uid, uid, uid)
        libc.prctl(libc.PR_SET_DUMPABLE, 1)  # Otherwise root would remain the owner of /proc/self.
        return True
    return False


def _drop_capabilities(required_paths: Sequence[str]) -> None:
    """Drop all capabilities, except CAP_DAC_READ_SEARCH if one of `required_paths` needs it.

    It is needed when root runs a Python in a private home directory. Landlock still applies.
    """
    buffer = ctypes.create_string_buffer(_CAPABILITY_SETS.size)
    libc.call_function("capget", _CAPABILITY_HEADER, buffer)
    _, permitted, *_ = _CAPABILITY_SETS.unpack(buffer.raw)
    read_capability = permitted & (1 << _CAP_DAC_READ_SEARCH)
    _set_capabilities(effective=0, permitted=read_capability)
    if not read_capability:
        return
    if all(map(_has_read_permission, required_paths)):
        _set_capabilities(effective=0, permitted=0)
    else:
        _set_capabilities(effective=read_capability, permitted=read_capability)


def _set_capabilities(effective: int, permitted: int) -> None:
    capability_sets = _CAPABILITY_SETS.pack(effective, permitted, 0, 0, 0, 0)
    libc.call_function("capset", _CAPABILITY_HEADER, capability_sets)


def _redirect_imports(entry: str, real_path: str) -> None:
    """Replace the prefix `entry` by `real_path` in `sys.path` and in each package's `__path__`.

    A readable installation can be on `sys.path` through a symbolic link in a private directory,
    such as /root/.pyenv. Without capabilities, every later import through that link would fail.
    """
    package_paths = [
        vars(module).get("__path__")
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    ]
    for search_path in (sys.path, *package_paths):
        if isinstance(search_path, list):
            search_path[:] = [
                real_path + path.removeprefix(entry) if paths.is_within(path, entry) else path
                for path in search_path
            ]


def _has_read_permission(path: str) -> bool:
    # For root, `os.access` ignores that the effective capabilities have been dropped.
    try:
        os.close(os.open(path, os.O_RDONLY))
    except OSError as error:
        return not isinstance(error, PermissionError)
    return True
