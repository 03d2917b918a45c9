"""How a spawned worker confines itself: Seatbelt on macOS, a job object on Windows.

Each platform defines `confine_process(policy, scratch_directory)`. It returns the protections that
it applied, and the permit for `program.start_program`.
"""

import ctypes
import importlib.util
import json
import os
import sys

from grader.sandbox import limits, paths
from grader.sandbox.policy import MB, Policy
from grader.sandbox.program import ProgramPermit

_MACOS_SYSTEM_PATHS = (
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/Library/Apple",
    "/Library/Fonts",
    "/usr/lib",
    "/usr/share",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/etc/apache2/mime.types",  # `mimetypes` fails if it exists and is unreadable
    "/dev/random",
    "/dev/urandom",
    # The libraries of Homebrew and MacPorts, on which their Python and Octave depend.
    "/opt/homebrew/Cellar",
    "/usr/local/Cellar",
    "/opt/local/lib",
)
_SEATBELT_CONFINEMENT_RULES = """\
(deny network* mach-lookup appleevent-send ipc-posix* ipc-sysv* signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny file-write* file-read-data)
(allow file-read-data (literal "/"))"""


def build_seatbelt_profile(policy: Policy, scratch_directory: str) -> str:
    """Return `policy` as a macOS sandbox profile, in which the last matching rule wins."""
    rules = ["(version 1)", "(allow default)"]
    if not policy.starts_program:
        rules.append("(deny process-fork)")
    if policy.confine:
        rules.append(_SEATBELT_CONFINEMENT_RULES)
        readable_paths = *_MACOS_SYSTEM_PATHS, *paths.list_installation_paths(), *policy.readable
        hidden_paths = *paths.list_grader_directories(), *paths.add_bytecode_caches(policy.hidden)
        actions = dict.fromkeys(readable_paths, "allow") | dict.fromkeys(hidden_paths, "deny")
        for path in sorted(actions, key=len):  # A nested path comes after its parents.
            rules.append(f"({actions[path]} file-read-data (subpath {_quote_path(path)}))")
        for directory in paths.resolve_existing_paths(paths.list_importable_entries()):
            rules.append(f"(allow file-read-data (literal {_quote_path(directory)}))")
        for path in (os.devnull, scratch_directory):
            rules.append(f"(allow file-read-data file-write* (subpath {_quote_path(path)}))")
    return "\n".join(rules)


def _quote_path(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)


if sys.platform == "darwin":
    import resource

    def confine_process(policy: Policy, scratch_directory: str) -> tuple[list[str], ProgramPermit]:
        protections = limits.apply_resource_limits(policy)
        protections += _enter_seatbelt(policy, scratch_directory)
        return protections, ProgramPermit(_forbid_new_processes, _forbid_new_processes)

    def _enter_seatbelt(policy: Policy, scratch_directory: str) -> list[str]:
        """Call `sandbox_init`, and return the protections that it provides.

        Unlike `sandbox-exec`, this lets the worker import `grader` first and hide it afterwards.
        """
        library = ctypes.CDLL("/usr/lib/libSystem.B.dylib")
        profile = os.fsencode(build_seatbelt_profile(policy, scratch_directory))
        importable_entries = paths.list_importable_entries()
        if library.sandbox_init(profile, ctypes.c_uint64(0), ctypes.byref(ctypes.c_char_p())) != 0:
            return []
        # A worker that starts a program relies on RLIMIT_NPROC, which does not apply to root.
        protections = [] if policy.starts_program and os.geteuid() == 0 else ["processes"]
        if policy.confine:
            sys.path[:] = importable_entries
            protections += ["files", "network"]
        return protections

    def _forbid_new_processes(program_pid: int = 0) -> None:
        """Use a resource limit, because a Seatbelt profile cannot be tightened later."""
        limits.lower_resource_limit(resource.RLIMIT_NPROC, 0)

elif sys.platform == "win32":
    import psutil

    # From winnt.h.
    _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
    _LIMIT_ACTIVE_PROCESS = 0x8
    _LIMIT_JOB_MEMORY = 0x200
    _LIMIT_DIE_ON_UNHANDLED_EXCEPTION = 0x400  # no crash dialog
    _LIMIT_KILL_ON_JOB_CLOSE = 0x2000
    _CURRENT_PROCESS_HANDLE = ctypes.c_void_p(-1)

    class _BasicLimitInformation(ctypes.Structure):
        """JOBOBJECT_BASIC_LIMIT_INFORMATION"""

        _fields_ = (
            ("user_times", ctypes.c_uint64 * 2),
            ("flags", ctypes.c_uint32),
            ("working_set", ctypes.c_size_t * 2),
            ("active_processes", ctypes.c_uint32),
            ("affinity", ctypes.c_size_t),
            ("priorities", ctypes.c_uint32 * 2),
        )

    class _ExtendedLimitInformation(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

        _fields_ = (
            ("basic", _BasicLimitInformation),
            ("io_counters", ctypes.c_uint64 * 6),
            ("process_memory", ctypes.c_size_t),
            ("job_memory", ctypes.c_size_t),
            ("peaks", ctypes.c_size_t * 2),
        )

    def confine_process(policy: Policy, scratch_directory: str) -> tuple[list[str], ProgramPermit]:
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.CreateJobObjectW.restype = ctypes.c_void_p
        # The handle stays open until the worker exits, which kills every process in the job.
        job = ctypes.c_void_p(kernel32.CreateJobObjectW(None, None))
        idle_bytes = psutil.Process().memory_info().vms
        job_limits = _ExtendedLimitInformation(job_memory=idle_bytes + policy.memory_mb * MB)
        job_limits.basic.active_processes = 1

        def set_job_limits(forbid_new_processes: bool) -> bool:
            flags = _LIMIT_JOB_MEMORY | _LIMIT_DIE_ON_UNHANDLED_EXCEPTION | _LIMIT_KILL_ON_JOB_CLOSE
            job_limits.basic.flags = flags | (_LIMIT_ACTIVE_PROCESS if forbid_new_processes else 0)
            succeeded = kernel32.SetInformationJobObject(
                job,
                _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION,
                ctypes.byref(job_limits),
                ctypes.sizeof(job_limits),
            )
            return bool(succeeded)

        has_limits = set_job_limits(forbid_new_processes=not policy.starts_program)
        if not (has_limits and kernel32.AssignProcessToJobObject(job, _CURRENT_PROCESS_HANDLE)):
            return [], ProgramPermit()
        permit = ProgramPermit(restrict_worker=lambda _: set_job_limits(forbid_new_processes=True))
        return ["memory", "processes"], permit

else:

    def confine_process(policy: Policy, scratch_directory: str) -> tuple[list[str], ProgramPermit]:
        has_resource = importlib.util.find_spec("resource") is not None
        return limits.apply_resource_limits(policy) if has_resource else [], ProgramPermit()
