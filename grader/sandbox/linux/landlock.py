"""File confinement with Landlock, the path-based access control for unprivileged processes."""

import os
import stat
import struct
import sys

from grader.sandbox import paths
from grader.sandbox.linux import libc
from grader.sandbox.policy import Policy

assert sys.platform == "linux"

# System call numbers (the same on x86_64 and aarch64) and constants from linux/landlock.h.
_SYS_CREATE_RULESET, _SYS_ADD_RULE, _SYS_RESTRICT_SELF = 444, 445, 446
_CREATE_RULESET_VERSION = 1
_RULE_PATH_BENEATH = 1
_TCP_BIND_AND_CONNECT = 0b11
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

# Access rights, LANDLOCK_ACCESS_FS_*.
_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_MAKE_CHAR = 1 << 6
_MAKE_SOCK = 1 << 9
_MAKE_BLOCK = 1 << 11
_REFER = 1 << 13  # move or link a file to another directory
_TRUNCATE = 1 << 14
_IOCTL_DEV = 1 << 15

_ALL_RIGHTS = (1 << 16) - 1
_READ = _READ_FILE | _READ_DIR
_SCRATCH_RIGHTS = _ALL_RIGHTS & ~(_EXECUTE | _MAKE_CHAR | _MAKE_BLOCK | _MAKE_SOCK | _IOCTL_DEV)
_NON_DIRECTORY_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV

# An ABI version supports the bits below the first right that it lacks. Later ones support all.
_RIGHTS_BY_ABI = {1: _REFER - 1, 2: _TRUNCATE - 1, 3: _IOCTL_DEV - 1, 4: _IOCTL_DEV - 1}
MIN_TRUNCATE_ABI = 3  # earlier versions do not restrict truncation
_MIN_TCP_ABI = 4
_MIN_SCOPE_ABI = 6

_SYSTEM_LIBRARY_PATHS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store")
_SYSTEM_DATA_PATHS = (
    "/dev/urandom",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",  # `mimetypes` fails if it exists and is unreadable
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup/cpu",  # joblib reads the CPU quota here
    "/sys/fs/cgroup/cpu.max",
    "/usr/share/zoneinfo",
    # Debian installs these parts of matplotlib outside its package directory.
    "/etc/matplotlibrc",
    "/usr/share/fonts/truetype/dejavu",
    "/usr/share/matplotlib",
)


def get_abi_version() -> int:
    """Return the kernel's Landlock ABI version, or 0 if Landlock is unavailable."""
    try:
        return libc.call_function("syscall", _SYS_CREATE_RULESET, None, 0, _CREATE_RULESET_VERSION)
    except OSError:
        return 0


class FileRules:
    """The file access of workers, as two Landlock rulesets. An access must pass both.

    Landlock can only allow whole trees, so hiding `grader` inside site-packages takes one rule
    for each sibling. That large *hiding ruleset* is built in the fork server and reused. The
    *worker ruleset* has few rules, and each worker builds it, because it names the worker's
    scratch directory and /proc/self.
    """

    def __init__(self, abi_version: int, root_directory: str) -> None:
        self._abi_version = abi_version
        self._root_directory = root_directory
        self._importable_entries = paths.list_importable_entries()
        self._grader_directories = paths.list_grader_directories()
        self._system_trees = paths.remove_nested_trees(
            paths.resolve_existing_paths(_SYSTEM_LIBRARY_PATHS + _SYSTEM_DATA_PATHS)
        )
        self._installation_trees = paths.list_installation_paths()
        # Importing from a directory lists it, even if only some of its entries are readable.
        self._listable_directories = paths.resolve_existing_paths(self._importable_entries)
        self._cache_key: object = None
        self._worker_rules: list[tuple[str, int]] = []  # path and access rights
        self._hiding_ruleset: _Ruleset | None = None

    def prepare(self, policy: Policy) -> None:
        """Compute the rules for `policy`. The fork server calls this before each fork."""
        readable_trees = [*self._system_trees, *self._installation_trees, *policy.readable]
        accessible_trees = [*readable_trees, *self._listable_directories]
        hidden_paths = [
            path
            for path in (*self._grader_directories, *paths.add_bytecode_caches(policy.hidden))
            if any(paths.is_within(path, tree) for tree in accessible_trees)
        ]
        if self._cache_key == (policy.readable, hidden_paths):
            return
        self._cache_key = policy.readable, hidden_paths
        # Executing a program in `policy.readable` also executes the dynamic loader in /lib.
        rights = _READ | _EXECUTE if policy.readable else _READ
        outermost_trees = paths.remove_nested_trees(readable_trees)
        self._worker_rules = [(tree, rights) for tree in outermost_trees]
        self._worker_rules += [
            (directory, _READ_DIR)
            for directory in self._listable_directories
            if not any(paths.is_within(directory, tree) for tree in outermost_trees)
        ]
        if self._hiding_ruleset:
            self._hiding_ruleset.close()
        self._hiding_ruleset = (
            self._build_hiding_ruleset(readable_trees, hidden_paths) if hidden_paths else None
        )

    def enforce(self, scratch_directory: str) -> None:
        """Restrict this process to the prepared rules. The worker calls this after the fork."""
        if self._hiding_ruleset:
            self._hiding_ruleset.enforce()
        ruleset = _Ruleset(self._abi_version, _ALL_RIGHTS)
        for path, rights in self._worker_rules:
            ruleset.allow_path(path, rights)
        ruleset.allow_path("/proc/self", _READ)
        ruleset.allow_path(os.devnull, _SCRATCH_RIGHTS)
        ruleset.allow_path(scratch_directory, _SCRATCH_RIGHTS)
        ruleset.enforce()
        ruleset.close()
        sys.path[:] = self._importable_entries

    def _build_hiding_ruleset(self, readable_trees: list[str], hidden_paths: list[str]) -> _Ruleset:
        ruleset = _Ruleset(self._abi_version, _READ | _REFER)
        for path in {*paths.subtract_paths(tree, hidden_paths) for tree in readable_trees}:
            ruleset.allow_path(path, _READ)
        for directory in self._listable_directories:
            ruleset.allow_path(directory, _READ_DIR)
        # The worker ruleset narrows these to /proc/self and one scratch directory.
        for path in ("/proc", os.devnull, self._root_directory):
            ruleset.allow_path(path, _READ | _REFER)
        return ruleset


class _Ruleset:
    """Denies `handled_rights` on every path that `allow_path` does not cover.

    If the ABI version supports it, it also denies TCP, and signals and abstract sockets that
    leave the sandbox.
    """

    def __init__(self, abi_version: int, handled_rights: int) -> None:
        self._handled_rights = handled_rights & _RIGHTS_BY_ABI.get(abi_version, _ALL_RIGHTS)
        network_rights = _TCP_BIND_AND_CONNECT if abi_version >= _MIN_TCP_ABI else 0
        scopes = _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS if abi_version >= _MIN_SCOPE_ABI else 0
        attributes = struct.pack("QQQ", self._handled_rights, network_rights, scopes)
        self._descriptor = libc.call_function(
            "syscall", _SYS_CREATE_RULESET, attributes, len(attributes), 0
        )

    def allow_path(self, path: str, rights: int) -> None:
        """Allow `rights` on a file or a tree. Do nothing if `path` is missing or inaccessible."""
        try:
            path_descriptor = os.open(path, os.O_PATH)
        except FileNotFoundError, NotADirectoryError, PermissionError:
            return
        try:
            rights &= self._handled_rights
            if not stat.S_ISDIR(os.fstat(path_descriptor).st_mode):
                rights &= _NON_DIRECTORY_RIGHTS
            if rights:
                rule = struct.pack("=Qi", rights, path_descriptor)
                libc.call_function(
                    "syscall", _SYS_ADD_RULE, self._descriptor, _RULE_PATH_BENEATH, rule, 0
                )
        finally:
            os.close(path_descriptor)

    def enforce(self) -> None:
        """Restrict this process and its descendants, in addition to any earlier ruleset."""
        libc.call_function("syscall", _SYS_RESTRICT_SELF, self._descriptor, 0)

    def close(self) -> None:
        os.close(self._descriptor)
